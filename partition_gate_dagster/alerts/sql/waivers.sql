select waiver_id, batch_id, waived_by, reason, state, revoked_by, ends_at
from {{ ledger }}.waiver_status
where waiver_id = any({{ waiver_ids }}::bigint[])
order by waiver_id;
