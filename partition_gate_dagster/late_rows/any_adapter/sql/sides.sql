-- Defines `delivered`, the raw rows that the model is meant to hold, and `held`, the model's keys.
delivered as (
    select {{ pair.event_time }} as event_at, {{ pair.loaded_at }} as loaded_at, {{ pair.raw_keys }}
    from {{ pair.raw }}
    where ({{ pair.where }}
    )
),

held as (select {{ pair.model_keys }} from {{ pair.model }})
