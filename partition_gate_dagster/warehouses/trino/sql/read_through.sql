-- Evaluates every expression on every row, to find the batches that hold a value which does not cast.
select
    cast({{ landing.placing.batch }} as varchar) as batch_id,
    cast({{ landing.placing.tenant }} as varchar) as tenant_id,
    cast({{ landing.placing.business_date }} as date) as business_date,
    max(cast({{ landing.loaded_at }} as timestamp(6) with time zone)) as loaded_at,
    {% for total in landing.totals %}count({{ total }}) + {% endfor %}0 as totals
from {{ rows }}
where {{ scope }}
group by 1, 2, 3
