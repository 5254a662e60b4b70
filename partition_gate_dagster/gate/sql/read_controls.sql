-- gate_manifest: every line of the run's batches, and lines that name no batch.
-- gate_completions: every completion, with whether it counts. The newest of a partition count, all of them if they
-- tie. One with no time cannot be shown to be older, so it counts too.
drop table if exists pg_temp.gate_manifest, pg_temp.gate_completions;

create temporary table gate_manifest as
{{ declared }};

create temporary table gate_completions as
select
    *,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
    (completed_at = max(completed_at) over (partition by batch_id, tenant_id, business_date)) is not false as counts
from ({{ completed }}) as completed;
