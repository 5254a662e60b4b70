select
    feed,
    batch_id,
    tenant_id,
    business_date::text as business_date,
    max(row_count) as row_count
{% if lifts %}
from {{ ledger }}.standing_withdrawal
where true
{% else %}
from {{ ledger }}.published_partition
where state <> 'withdrawn'
{% endif %}
    and feed = {{ feed }}
    and batch_id = {{ batch_id }}
    {% if tenants %}
    and tenant_id = any({{ tenants }}::text[])
    {% endif %}
    {% if business_date %}
    and business_date = {{ business_date }}
    {% endif %}
group by feed, batch_id, tenant_id, business_date
order by 4, 3;
