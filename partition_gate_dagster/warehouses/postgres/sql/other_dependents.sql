-- What else keeps the columns from changing, or would be lost with one of their views. The gate remakes none of it.
{% include 'warehouses/postgres/dependents_of_columns.sql' %}

select distinct pg_describe_object(classid, objid, 0) as label
from bound
where case classid
    when 'pg_rewrite'::regclass then objid not in (select oid from pg_rewrite where ev_type = '1')
    -- A column's own default follows it. A generated column that reads it does not.
    when 'pg_attrdef'::regclass then on_view or deptype = 'n'
    when 'pg_statistic_ext'::regclass then on_view
    else classid in ('pg_trigger'::regclass, 'pg_proc'::regclass, 'pg_publication_rel'::regclass)
end
order by label;
