select child.oid::regclass::text
from pg_class as parent
cross join lateral pg_partition_tree(parent.oid) as tree
inner join pg_class as child on tree.relid = child.oid
where parent.oid = to_regclass({{ table }}) and parent.relrowsecurity and not child.relrowsecurity;
