{# The batch's length keeps it from running into the tenant. #}
concat(
    coalesce(cast(cast({{ business_date }} as date) as varchar), ''),
    '|', cast(length(cast({{ batch }} as varchar)) as varchar), '|', cast({{ batch }} as varchar),
    coalesce('|' || cast({{ tenant }} as varchar), '')
)
