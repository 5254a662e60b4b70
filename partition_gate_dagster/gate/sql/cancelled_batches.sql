-- The batches of which nothing is published, and which the ledger shows to owe nothing.
with erased as (
    select tenant_id from {{ ledger }}.erasure
    where feed = {{ feed }}
),

candidates as materialized (
    {% if batch_ids is none %}
    select batch_id from {{ ledger }}.batch_status
    where feed = {{ feed }} and batch_id is not null and exists (select from erased)
    {% else %}
    select unnest({{ batch_ids }}::text[]) as batch_id
    {% endif %}
),

authorized as (
    select distinct on (batch_id) *
    from {{ ledger }}.revision_authorization
    where feed = {{ feed }} and batch_id = any(array(select batch_id from candidates))
    order by batch_id asc, authorization_id desc
)

select
    batch_id,
    case when cancels then 'it was cancelled by ' || authorized_by else 'its only tenants were erased' end as why
from candidates
left join authorized using (batch_id)
where case
    when cancels is not true and not exists (select from erased) then false
    when exists (
        select from {{ ledger }}.published_partition as published
        where published.feed = {{ feed }} and published.batch_id = candidates.batch_id
        offset 0
    ) then false
    when cancels then true
    when authorization_id is not null then (
        select bool_and(line.tenant_id in (select tenant_id from erased)) from {{ ledger }}.authorized_partition as line
        where line.authorization_id = authorized.authorization_id
    )
    -- Adopted history has no lines.
    else (
        select changed.cause = 'erase'
        from {{ ledger }}.partition_change as changed
        inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
        where publication.feed = {{ feed }} and changed.batch_id = candidates.batch_id
        order by changed.publication_id desc
        limit 1
    )
end;
