-- The model's rows whose key the raw table lacks, and those that repeat a key. Grouping lets a NULL match a NULL.
set local work_mem = '64MB';

with
{% include 'late_rows/postgres/delivered.sql' %},

both_sides (is_held, {{ pair.aliases }}) as (
    select true, {{ pair.model_keys }} from {{ pair.model }}
    union all
    select false, {{ pair.aliases }} from delivered
),

surplus as materialized (
    select
        array[{{ pair.aliases_as_text }}] as key,
        count(*) filter (where is_held) as copies,
        bool_and(is_held) as is_extra
    from both_sides
    group by {{ pair.aliases }}
    having bool_and(is_held) or count(*) filter (where is_held) > 1
)

select
    coalesce(sum(copies) filter (where is_extra), 0)::bigint as extra_rows,
    coalesce(sum(copies - 1), 0)::bigint as duplicate_rows,
    to_json(array(select key from surplus where is_extra order by key limit {{ samples }})) as sample_extra_keys,
    to_json(array(select key from surplus where copies > 1 order by key limit {{ samples }})) as sample_duplicate_keys
from surplus;
