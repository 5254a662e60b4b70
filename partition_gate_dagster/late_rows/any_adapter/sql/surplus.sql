-- The first keys that the raw table lacks, and the first that the model repeats. Grouping lets a NULL match a NULL.
with
{% include 'late_rows/any_adapter/sides.sql' %},

both_sides as (
    select {{ pair.aliases }}, 1 as is_held from held
    union all
    select {{ pair.aliases }}, 0 from delivered
),

counted as (
    select {{ pair.aliases }}, sum(is_held) as copies, min(is_held) as is_extra
    from both_sides
    group by {{ pair.aliases }}
),

-- A key may be of both kinds.
surplus as (
    select {{ pair.aliases }}, kind, case when kind = 'extra' then copies else copies - 1 end as surplus_rows
    from counted
    cross join (select 'extra' as kind union all select 'duplicate') as kinds
    where (kind = 'extra' and is_extra = 1) or (kind = 'duplicate' and copies > 1)
),

ranked as (
    select
        surplus.*,
        sum(surplus_rows) over (partition by kind) as total,
        row_number() over (partition by kind order by {{ pair.key_order }}) as place
    from surplus
)

select kind, total, {{ pair.aliases_as_text }} from ranked where place <= {{ samples }} order by place
