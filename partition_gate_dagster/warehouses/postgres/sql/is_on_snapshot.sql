-- Whether a snapshot fixes all that the relation gives. A view may call any function, and a foreign table, which may
-- also be a partition or a child, is read anew each time.
with recursive family (relation) as (
    select to_regclass({{ relation }})::oid
    union
    select pg_inherits.inhrelid from family inner join pg_inherits on family.relation = pg_inherits.inhparent
)

select bool_and(pg_class.relkind in ('r', 'p', 'm'))
from family
inner join pg_class on family.relation = pg_class.oid;
