select exists(
    select
    from pg_index
    inner join pg_class as index_class on pg_index.indexrelid = index_class.oid
    inner join pg_am on index_class.relam = pg_am.oid
    inner join pg_attribute on pg_index.indrelid = pg_attribute.attrelid and pg_index.indkey[0] = pg_attribute.attnum
    where
        pg_index.indrelid = to_regclass({{ relation }})
        and pg_attribute.attname = {{ column }}
        and pg_index.indcollation[0] = pg_attribute.attcollation
        and pg_index.indisvalid
        and pg_index.indpred is null
        and pg_am.amname = 'btree'
) as indexed;
