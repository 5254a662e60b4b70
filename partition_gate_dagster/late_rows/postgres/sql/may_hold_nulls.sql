-- Only a table enforces its NOT NULL. A foreign table, a partition of that kind or an heir need not.
select bool_or(not pg_attribute.attnotnull or pg_class.relkind <> 'r' or pg_class.relhassubclass)
from pg_attribute
inner join pg_class on pg_attribute.attrelid = pg_class.oid
where pg_class.oid = to_regclass({{ relation }}) and pg_attribute.attname = any({{ columns }}::name[]);
