-- Defines `missing`: each raw key that the model lacks, with its first delivery. A NULL in a key matches a NULL.
{% set keys = pair.aliases %}
{% include 'late_rows/postgres/delivered.sql' %},

held ({{ keys }}) as not materialized (select {{ pair.model_keys }} from {{ pair.model }}),

absent as materialized (
    select distinct on ({{ keys }}) event_at::date as date, *
    from delivered
    where not exists (select from held where {{ pair.same_key }})
    order by {{ keys }}, loaded_at, event_at
),

{% if pair.nullable_key %}
-- Apart, because a join that lets NULLs match is far slower, and this one is skipped where no key has a NULL.
absent_with_nulls as materialized (
    select *
    from absent
    where not ({{ keys }}) is not null and not exists (
        select from held
        where not ({{ keys }}) is not null and row(held.*)::text = row({{ pair.aliases_of_absent }})::text
    )
),

missing as not materialized (
    select * from absent where ({{ keys }}) is not null
    union all
    select * from absent_with_nulls
)
{% else %}
missing as not materialized (select * from absent)
{% endif %}
