{# Compared in the column's own type where the ids allow it, so that an index on it is used. #}
{{ batch }}::{{ type }} = any({{ batch_ids }}::{{ type }}[])
