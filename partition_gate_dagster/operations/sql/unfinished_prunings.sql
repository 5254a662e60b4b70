select pruning_id, array_agg(gate_run_id) as gate_run_ids
from {{ ledger }}.pruning
inner join {{ ledger }}.pruned_run using (pruning_id)
where feed = {{ feed }} and pruning_id not in (select pruning_id from {{ ledger }}.finished_pruning)
group by pruning_id;
