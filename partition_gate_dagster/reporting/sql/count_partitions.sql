select count(*)
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.census on batch.census_run_id = census.gate_run_id and batch.batch_id = census.batch_id
where batch.feed = {{ feed }} and {% include 'reporting/in_scope.sql' %};
