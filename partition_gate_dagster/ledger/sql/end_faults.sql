insert into {{ ledger }}.fault_end (fault_id, ended_by)
select fault_id, case when feed = any({{ judged }}::text[]) then 'judgement' else 'removal' end
from {{ ledger }}.fault
where
    ended_at is null
    and (feed = any({{ judged }}::text[]) or (project = {{ project }} and feed <> all({{ declared }}::text[])))
on conflict do nothing;

update {{ ledger }}.feed set is_removed = not is_removed
where project = {{ project }} and is_removed = (feed = any({{ declared }}::text[]));
