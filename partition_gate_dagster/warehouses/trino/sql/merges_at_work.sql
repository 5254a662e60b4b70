select query_id
from system.runtime.queries
where
    starts_with(query, 'merge into')
    and strpos(query, {{ ticket }}) > 0
    and (
        state not in ('FINISHED', 'FAILED')
        or query_id in (
            select query_id from system.runtime.tasks
            where state not in ('FINISHED', 'CANCELED', 'ABORTED', 'FAILED')
        )
    )
