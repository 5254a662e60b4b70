select
    pg_class.oid::regclass::text as name,
    pg_get_expr(pg_class.relpartbound, pg_class.oid) as bound
from pg_inherits
inner join pg_class on pg_inherits.inhrelid = pg_class.oid
where pg_inherits.inhparent = {{ table }}::regclass;
