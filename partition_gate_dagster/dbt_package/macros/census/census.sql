{#
    The body of a feed's census model: what has landed, one row for each batch, tenant and business date.
    A gate run narrows it to the run's batches. `dbt show --select <feed>_census` gives it for the whole table.
    The manifest and the completions are named for dbt's lineage; the gate holds the census against them.
#}
{% macro census(landing, manifest, completions=none) %}
{%- if execute -%}
{%- do partition_gate.enter_pin() -%}
{%- set run = partition_gate.gate_run() -%}
{%- set columns = run.columns or partition_gate.columns_of(landing) -%}
{%- set feed = partition_gate.feed_of(landing, columns) -%}
{%- set keys, sums = [], [] -%}
{%- set future = partition_gate.minutes_from_now(5) -%}
with landed as {{ partition_gate.inlined() }} (
    select
        {{ partition_gate.as_text(feed.batch) }} as batch_id,
        {{ partition_gate.as_text(feed.tenant) }} as tenant_id,
        cast({{ feed.business_date }} as date) as business_date,
        {{ partition_gate.as_time(feed.loaded_at) }} as loaded_at,
        {%- for column in feed.key %}{% do keys.append('key_' ~ loop.index) %}
        {{ partition_gate.quoted(column.name) }} as key_{{ loop.index }},
        {%- endfor %}
        {%- for total in feed.totals %}{% do sums.append('coalesce(sum(total_' ~ loop.index ~ '), 0)') %}
        {{ partition_gate.as_exact_number(total) }} as total_{{ loop.index }},
        {%- endfor %}
        {% for column in feed.key %}{{ partition_gate.quoted(column.name) }} is null or {% endfor %}false as lacks_key,
        {{ partition_gate.key_hash(feed.key, feed.batch) }} as key_hash,
        {{ partition_gate.row_hash(columns) }} as row_hash
    from {{ run.relation or landing }}
    where {{ run.scope or feed.not_deleted }}
),

counted as (
    select
        batch_id,
        tenant_id,
        business_date,
        count(*) as observed_row_count,
        sum({{ partition_gate.summable('row_hash') }}) as fingerprint,
        {{ partition_gate.array_of(sums + ['0']) }} as totals,
        {{ partition_gate.aggregate_where('max', 'loaded_at', 'loaded_at <= ' ~ future) }} as newest_loaded_at,
        {{ partition_gate.aggregate_where('count', '*', 'loaded_at > ' ~ future) }} as future_rows,
        count(*) - count(loaded_at) as rows_without_load_time,
        {{ partition_gate.aggregate_where('count', '*', 'lacks_key') }} as rows_without_key
    from landed
    group by batch_id, tenant_id, business_date
),

keyed as (
    select
        batch_id,
        tenant_id,
        business_date,
        count(*) over (partition by {{ (['batch_id'] + keys) | join(', ') }}) as copies
    from landed
    {% if keys -%}
    -- Equal keys have equal hashes, and counting hashes is far cheaper than sorting keys.
    where not lacks_key and (select count(*) > count(distinct key_hash) from landed where not lacks_key)
    {%- else -%}
    where false
    {%- endif %}
),

repeated as (
    select batch_id, tenant_id, business_date, count(*) as repeated_rows
    from keyed
    where copies > 1
    group by batch_id, tenant_id, business_date
)

select counted.*, coalesce(repeated.repeated_rows, 0) as repeated_rows
from counted
left join repeated
    on {% for name in ['batch_id', 'tenant_id', 'business_date'] -%}
    {{ partition_gate.same_value('counted.' ~ name, 'repeated.' ~ name) }}{{ '\n    and ' if not loop.last }}
    {%- endfor %}
{%- endif -%}
{% endmacro %}
