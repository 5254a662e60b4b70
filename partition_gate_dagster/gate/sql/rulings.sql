{# When someone last authorized, waived or withdrew in each batch, or a waiver ended. #}
select
    batch_id,
    max(moment) as ruled_at
from (
    select batch_id, authorized_at as moment from {{ ledger }}.revision_authorization
    where feed = {{ feed }} and method = 'authorize'
    union all
    select batch_id, case when ends_at <= now() then ends_at else waived_at end from {{ ledger }}.waiver_status
    where feed = {{ feed }}
    union all
    select batch_id, withdrawn_at from {{ ledger }}.withdrawal
    where feed = {{ feed }}
) as moments
group by batch_id
