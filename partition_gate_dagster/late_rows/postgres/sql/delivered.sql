-- Defines `delivered`: the raw rows that the model is meant to hold.
delivered (event_at, loaded_at, {{ pair.aliases }}) as not materialized (
    select {{ pair.event_time }}::timestamptz, {{ pair.loaded_at }}::timestamptz, {{ pair.raw_keys }}
    from {{ pair.raw }}
    where ({{ pair.where }}
    )
)
