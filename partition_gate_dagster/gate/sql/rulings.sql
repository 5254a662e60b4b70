{# When someone last authorized, waived or withdrew in each batch, or a waiver ended, in any feed of the delivery. #}
{% set of_delivery %}
feed in (
    select sibling.feed
    from {{ ledger }}.feed as own
    cross join {{ ledger }}.feed as sibling
    where
        own.feed = {{ feed }}
        and (sibling.feed = own.feed or sibling.settings ->> 'delivery' = own.settings ->> 'delivery')
)
{% endset %}
select
    batch_id,
    max(moment) as ruled_at
from (
    select batch_id, authorized_at as moment from {{ ledger }}.revision_authorization
    where {{ of_delivery }} and method = 'authorize'
    union all
    select batch_id, case when ends_at <= now() then ends_at else waived_at end from {{ ledger }}.waiver_status
    where {{ of_delivery }}
    union all
    select batch_id, withdrawn_at from {{ ledger }}.withdrawal
    where {{ of_delivery }}
) as moments
group by batch_id
