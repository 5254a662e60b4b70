select exists(
    select
    from pg_index
    inner join pg_class as index_class on pg_index.indexrelid = index_class.oid
    inner join pg_am on index_class.relam = pg_am.oid
    where
        pg_index.indrelid = to_regclass({{ relation }})
        and pg_index.indisvalid
        and pg_index.indpred is null
        and pg_index.indnkeyatts >= {{ columns | length }}
        and pg_am.amname = 'btree'
        {% for column in columns %}
        and exists (
            select from pg_attribute
            where
                attrelid = pg_index.indrelid
                and attname = {{ column }}
                and attnum = pg_index.indkey[{{ loop.index0 }}]
                and attcollation = pg_index.indcollation[{{ loop.index0 }}]
        )
        {% endfor %}
) as indexed;
