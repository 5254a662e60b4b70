select
    {{ landing.batch.sql }}::text collate "default" as batch_id,
    {{ landing.tenant }}::text collate "default" as tenant_id,
    {{ landing.business_date }}::date as business_date,
    {{ landing.loaded_at }}::timestamptz as loaded_at,
    array[{% for total in landing.totals %}{{ total }}::numeric, {% endfor %}0] as totals,
    num_nonnulls({% for column in uncovered %}{{ column }}, {% endfor %}null) > 0 as has_uncovered_value,
    {{ row_hash }}::bigint as row_hash
from {{ landing.relation }}
where {{ scope }}
