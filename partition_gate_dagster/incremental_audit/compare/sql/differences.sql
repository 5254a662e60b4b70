{# Whether a statistic of a float is the same on both sides but for noise. Some warehouses find a NaN unequal to itself. #}
{% macro is_close(value, statistic) %}
    {% set held %}{{ value.name }}_held_{{ statistic | safe }}{% endset %}
    {% set rebuilt %}{{ value.name }}_rebuilt_{{ statistic | safe }}{% endset %}
    coalesce(
        {{ held }} = {{ rebuilt }}
        or ({{ held }} <> {{ held }} and {{ rebuilt }} <> {{ rebuilt }})
        or abs({{ held }} - {{ rebuilt }})
        <= {{ near_zero }} + {{ value.noise }} * least(abs({{ held }}), abs({{ rebuilt }})),
        {{ held }} is null and {{ rebuilt }} is null
    )
{% endmacro %}
{% set key_names %}{% for key in keys %}{{ key.name }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
-- The first few keys of each kind of difference, with that kind's totals. Rows are grouped and never joined, so a NULL
-- matches a NULL, and a key may have several rows. Side 0 is the table, 1 the full rebuild, and 2 the next run.
with all_sides as (
    {% for query in [plan.table, plan.rebuild, plan.next_run] if query %}
    {% if not loop.first %}
    union all
    {% endif %}
    select
        {% for column in keys + values %}
        {{ column.sql }} as {{ column.name }},
        {% endfor %}
        {{ plan.load_time.sql if plan.next_run else 0 }} as load_time,
        {{ loop.index0 }} as side
    from (
        {{ query }}
    ) as compared
    where ({{ plan.where }}
    )
    {% endfor %}
),

-- Each version of a key's row, and how many copies of it each side has.
versions as (
    select
        {{ key_names }},
        {% for value in exact %}
        {{ value.name }},
        {% endfor %}
        {% for value in floats %}
        sum(case when side = 0 then {{ value.name }} end) as {{ value.name }}_held_sum,
        sum(case when side = 1 then {{ value.name }} end) as {{ value.name }}_rebuilt_sum,
        max(case when side = 0 then {{ value.name }} end) as {{ value.name }}_held_max,
        max(case when side = 1 then {{ value.name }} end) as {{ value.name }}_rebuilt_max,
        {% endfor %}
        count(case when side = 0 then 1 end) as held,
        count(case when side = 1 then 1 end) as rebuilt,
        count(case when side = 2 then 1 end) as upcoming,
        max(case when side = 1 then load_time end) as rebuilt_load
    from all_sides
    group by {{ key_names }}{% for value in exact %}, {{ value.name }}{% endfor %}

),

-- For each column, what the versions hold that only one side has enough of.
by_key as (
    select
        {{ key_names }},
        {% for value in exact %}
        min(case when held > rebuilt then {{ value.name }} end) as {{ value.name }}_held_min,
        min(case when held < rebuilt then {{ value.name }} end) as {{ value.name }}_rebuilt_min,
        max(case when held > rebuilt then {{ value.name }} end) as {{ value.name }}_held_max,
        max(case when held < rebuilt then {{ value.name }} end) as {{ value.name }}_rebuilt_max,
        {% endfor %}
        {% for value in floats %}
        sum(case when held <> rebuilt then {{ value.name }}_held_sum end) as {{ value.name }}_held_rest,
        sum(case when held <> rebuilt then {{ value.name }}_rebuilt_sum end) as {{ value.name }}_rebuilt_rest,
        max(
            case when held = rebuilt and not ({{ is_close(value, 'sum') }} and {{ is_close(value, 'max') }}) then 1 else 0 end
        ) as {{ value.name }}_differs,
        {% endfor %}
        sum(held) as held_rows,
        sum(rebuilt) as rebuilt_rows,
        sum(case when held < rebuilt then rebuilt - held else 0 end) as lacking_rows,
        max(case when rebuilt - held > upcoming then 1 else 0 end) as is_passed_over,
        max(rebuilt_load) as newest_load
    from versions
    group by {{ key_names }}
),

judged as (
    select
        by_key.*,
        case
            when held_rows > rebuilt_rows then case when rebuilt_rows = 0 then 'extra' else 'repeated' end
            {% if plan.next_run %}
            when lacking_rows > 0 and is_passed_over = 0 and (newest_load > newest_held or newest_held is null)
                then 'awaiting'
            {% endif %}
            when held_rows < rebuilt_rows then 'missing'
            when lacking_rows > 0{% for value in floats %} or {{ value.name }}_differs = 1{% endfor %} then 'changed'
        end as kind
    from by_key
    {% if plan.next_run %}
    cross join (select max({{ plan.load_time.sql }}) as newest_held from ({{ plan.table }}) as model) as newest
    {% endif %}
),

ranked as (
    select
        kind,
        {% for key in keys %}
        {{ as_text(key.name) }} as {{ key.name }},
        {% endfor %}
        {% for value in exact %}
        count(case when
            {{ value.name }}_held_min is distinct from {{ value.name }}_rebuilt_min
            or {{ value.name }}_held_max is distinct from {{ value.name }}_rebuilt_max
        then 1 end) over (partition by kind) as {{ value.name }},
        {% endfor %}
        {% for value in floats %}
        count(case when {{ value.name }}_differs = 1 or not {{ is_close(value, 'rest') }} then 1 end)
            over (partition by kind) as {{ value.name }},
        {% endfor %}
        sum(case
            when kind in ('changed', 'awaiting') then greatest(lacking_rows, 1) else abs(held_rows - rebuilt_rows)
        end) over (partition by kind) as total,
        row_number() over (
            partition by kind order by {% for key in keys %}judged.{{ key.name }} nulls last, {% endfor %}held_rows
        ) as place
    from judged
    where kind is not null
)

select * from ranked where place <= {{ samples }} order by place
