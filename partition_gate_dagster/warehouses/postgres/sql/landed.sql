select
    {{ landing.batch.sql }}::text collate "default" as batch_id,
    {{ landing.tenant }}::text collate "default" as tenant_id,
    {{ landing.business_date }}::date as business_date,
    {{ landing.loaded_at }}::timestamptz as loaded_at,
    {% for column in landing.key %}
    {{ column.name | identifier }} as {{ ('key_' ~ loop.index) | identifier }},
    {% endfor %}
    num_nulls({% for column in landing.key %}{{ column.name | identifier }}, {% endfor %}0) > 0 as lacks_key,
    {{ key_hash }} as key_hash,
    num_nonnulls({% for column in uncovered %}{{ column }}, {% endfor %}null) > 0 as has_uncovered_value,
    {{ row_hash }} as row_hash
from {{ landing.relation }}
where {{ scope }}
