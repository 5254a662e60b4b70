{# A value that cannot be read must not hide the other batches. `try` gives NULL for it. #}
{% set loaded_at %}cast({{ landing.loaded_at }} as timestamp(6) with time zone){% endset %}
select cast(batch as varchar) as batch_id, has_landed, if(is_readable, at_timezone(newest, 'UTC')) as newest_load
from (
    select
        {{ landing.placing.batch }} as batch,
        bool_or(not coalesce(try(cast({{ landing.deleted }} as boolean)), false)) as has_landed,
        bool_and(try(coalesce(year({{ loaded_at }}), 2) between 2 and 9998) is not distinct from true) as is_readable,
        max(try({{ loaded_at }})) as newest
    from {{ rows }}
    where {{ among }} and {{ not_erased }}
    group by 1
)
