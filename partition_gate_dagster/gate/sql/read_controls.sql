-- Read from the pin.
-- gate_manifest: every line of the run's batches, and lines that name no batch.
-- gate_completions: every completion, with whether it counts. The newest of a partition count, all of them if they
-- tie. One with no time cannot be shown to be older, so it counts too.
-- gate_withdrawn: the partitions whose landing rows are the very ones that were withdrawn.
create temporary table gate_manifest as
{{ declared }};

create temporary table gate_completions as
select
    *,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
    (completed_at = max(completed_at) over (partition by batch_id, tenant_id, business_date)) is not false as counts
from ({{ completed }}) as completed;

create temporary table gate_withdrawn (batch_id text, partition_key text, detail text);

{% for confirmed_by, landed in withdrawn %}
insert into gate_withdrawn
select withdrawn.batch_id, withdrawn.partition_key, 'by ' || withdrawn.withdrawn_by || ': ' || withdrawn.reason
from {{ ledger }}.standing_withdrawal as withdrawn
inner join ({{ landed }}) as landed
    on
        withdrawn.batch_id = landed.batch_id
        and withdrawn.partition_key = {{ ledger }}.partition_key(landed.tenant_id, landed.business_date)
where
    withdrawn.feed = {{ feed }}
    and withdrawn.confirmed_by = {{ confirmed_by }}
    and withdrawn.row_count = landed.row_count
    -- With a column gone or retyped they cannot be shown to have changed.
    and (withdrawn.fingerprint = landed.fingerprint) is not false;
{% endfor %}
