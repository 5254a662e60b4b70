-- Says why this transaction may have read something other than the pin. It gives no row if all is well.
select 'It left the run''s snapshot. A test must not commit or roll back.' as problem
where current_setting('partition_gate.pin', true) is distinct from {{ snapshot }}

union all

-- A snapshot sees a table that was truncated or replaced after it as empty. The transaction's locks say which tables
-- it read. pg_class is read on the snapshot, while the two functions describe each table as it is now.
select
    present.identity || ' was truncated or replaced during the run. Run again. '
    || 'If the test names it with source() or ref(), the gate makes a loader wait.' as problem
from pg_locks
cross join lateral pg_identify_object('pg_class'::regclass, pg_locks.relation, 0) as present
left join pg_class as pinned on pg_locks.relation = pinned.oid
where
    pg_locks.pid = pg_backend_pid()
    and present.type in ('table', 'materialized view')
    and present.schema <> 'pg_catalog'
    and case
        -- A partition that is newer than the snapshot rightly has no rows in it.
        when pinned.oid is null
            then coalesce(pg_partition_root(pg_locks.relation), pg_locks.relation) = pg_locks.relation
        else
            (pinned.relnamespace::regnamespace::text, quote_ident(pinned.relname), pinned.relfilenode)
            <> (present.schema, present.name, coalesce(pg_relation_filenode(pg_locks.relation), 0))
            and pinned.relpersistence <> 't'
    end
