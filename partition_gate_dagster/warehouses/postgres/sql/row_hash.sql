{#
    A row's share of its partition's fingerprint. A value is hashed as it is only where its type's own hash sees all
    of it. Others go in their binary form, which is the same in every time zone: their own hash ignores the sign of
    a numeric, folds 64 bits to 32, or as for json does not exist. Mixing a second time keeps two rows that swap a
    value from cancelling out in the sum.
#}
{% set senders = {
    'bigint': 'int8send', 'numeric': 'numeric_send', 'double precision': 'float8send', 'jsonb': 'jsonb_send',
    'timestamp with time zone': 'timestamptz_send', 'timestamp without time zone': 'timestamp_send',
} %}
hashint8extended(hash_record_extended(row(
{% for column in columns %}
    {% set name = column.name | identifier %}
    {% if column.base_type in ('boolean', 'smallint', 'integer', 'date', 'uuid', 'bytea') %}
    {{ name }}
    {%- elif column.base_type in ('text', 'character varying') or not column.has_binary_form %}
    {{ name }}::text collate "C"
    {%- elif column.base_type in senders %}
    {{ senders[column.base_type] | identifier }}({{ name }})
    {%- else %}
    record_send(row({{ name }}))
    {%- endif %}
    {% if not loop.last %},{% endif %}

{% endfor %}
), 0), 0)
