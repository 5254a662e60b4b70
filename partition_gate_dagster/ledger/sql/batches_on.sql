select distinct judgement.batch_id
from {{ ledger }}.judgement
inner join {{ ledger }}.batch_census
    on judgement.gate_run_id = batch_census.gate_run_id and judgement.batch_id = batch_census.batch_id
where
    judgement.feed = {{ feed }}
    and batch_census.first_business_date <= {{ last }}
    and batch_census.last_business_date >= {{ first }};
