select distinct on (batch_census.batch_id)
    batch_census.*,
    to_jsonb(authorized) - 'feed' - 'batch_id' as "authorization"
from {{ ledger }}.batch_census
left join {{ ledger }}.revision_authorization as authorized
    on
        authorized.feed = {{ feed }}
        and batch_census.batch_id = authorized.batch_id
        and batch_census.manifest_revision = authorized.manifest_revision
where batch_census.gate_run_id = {{ gate_run_id }}
order by batch_census.batch_id asc, authorized.authorization_id desc
