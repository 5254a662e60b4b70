{# Equal keys of one batch hash alike. Each column's hash seeds the next, and building no row for it saves a third. #}
{% set hashers = {
    'text': 'hashtextextended', 'character varying': 'hashtextextended', 'uuid': 'uuid_hash_extended',
    'integer': 'hashint4extended', 'bigint': 'hashint8extended',
} %}
{% for column in key %}
    {% if column.base_type in hashers %}
{{ hashers[column.base_type] | identifier }}({{ column.name | identifier }},
    {% else %}
hash_record_extended(row({{ column.name | identifier }}),
    {% endif %}
{% endfor %}
hashtextextended({{ batch }}::text, 0){% for _ in key %}){% endfor %}
