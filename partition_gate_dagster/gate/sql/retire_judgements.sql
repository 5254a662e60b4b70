with standing as (
    select judgement_id, batch_id, final_decision from {{ ledger }}.batch_status
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
),

retired as (
    insert into {{ ledger }}.retirement (judgement_id) select judgement_id from standing
)

select batch_id from standing
where final_decision not in ('PUBLISH', 'ADOPT')
order by batch_id;
