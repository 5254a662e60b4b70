-- Defines `missing`: each raw key that the model lacks, with its first delivery.
{% include 'late_rows/any_adapter/sides.sql' %},

-- A join cannot match a NULL with a NULL quickly, so the model's keys that hold one are matched by the window below.
unmatched as (
    select {{ pair.aliases }}, event_at, loaded_at, 0 as is_held
    from delivered
    where not exists (select 1 from held where {{ pair.same_key }})
    union all
    select {{ pair.aliases }}, null, null, 1 from held where {{ pair.has_null }}
),

ranked as (
    select
        unmatched.*,
        row_number() over (
            partition by {{ pair.aliases }} order by is_held desc, loaded_at nulls last, event_at nulls last
        ) as place
    from unmatched
),

missing as (select {{ pair.aliases }}, event_at, loaded_at from ranked where place = 1 and is_held = 0)
