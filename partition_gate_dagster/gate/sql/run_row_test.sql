-- A user's compiled dbt test, evaluated as dbt's test materialization does.
select
    {{ fail_calc }} as failures,
    {{ fail_calc }} {{ warn_if }} as should_warn,
    {{ fail_calc }} {{ error_if }} as should_error
from (
    {{ compiled }}
    {% if limit is not none %}
    limit {{ limit }}
    {% endif %}
) as dbt_internal_test;
