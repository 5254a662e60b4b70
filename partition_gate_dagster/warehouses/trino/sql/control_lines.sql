{# Where the landing table's batch id is a timestamp, any spelling of the same time becomes the landing table's. #}
{% set written %}cast(batch_id as varchar){% endset %}
{% set as_time %}try_cast(regexp_replace({{ written }}, '(?<=[0-9])T(?=[0-9])', ' ') as {{ batch_time_type }}){% endset %}
select
    {% for name in names %}
    {% if name == 'batch_id' and batch_time_type and batch_time_type.endswith('with time zone') %}
    coalesce(cast(at_timezone({{ as_time }}, {{ timezone }}) as varchar), {{ written }}) as
    {% elif name == 'batch_id' and batch_time_type %}
    coalesce(cast({{ as_time }} as varchar), {{ written }}) as
    {% endif %}
    {{ name | identifier }}{% if not loop.last %},{% endif %}

    {% endfor %}
from {{ table }}
