-- The manifest is read too, or a batch that the gate has not run on yet would leave yesterday's as the newest.
-- A function finds the table by name when it is called, so a loader can still drop or swap it.
{% set as_the_gate %}
stable security definer
set search_path = pg_catalog, pg_temp
set timezone = {{ settings.timezone }}
set datestyle = 'ISO, YMD'
set jit = off
{% endset %}
create or replace function {{ declared_batches }}()
returns table (
    batch_id text, first_business_date date, last_business_date date, due_at timestamptz, declared_at timestamptz
)
language plpgsql {{ as_the_gate }}
as {{ declared_batches_body }};

create or replace function {{ chosen }}()
returns table (
    batch_id text, first_business_date date, last_business_date date, loaded_at timestamptz, is_fallback boolean
)
language sql rows 1 {{ as_the_gate }}
as {{ chosen_body }};

-- The rows are read with the reader's own rights.
create or replace view {{ view }} with (security_invoker) as
select
    chosen.batch_id as _current_batch_id,
    now() - chosen.loaded_at as _batch_age,
    chosen.is_fallback as _is_fallback,
    {% for column in columns %}
    published.{{ column.name | identifier }}{% if not loop.last %},{% endif %}
    {% endfor %}

from {{ chosen }}() as chosen
inner join {{ published }} as published
    on
        published._gate_business_date between chosen.first_business_date and chosen.last_business_date
        {% if settings.overlap != 'replace' %}
        -- A restatement replaces part of a day, so under `replace` the day is given whole, as it now stands.
        and chosen.batch_id = published._gate_batch_id
        {% endif %}
where
    not chosen.is_fallback
    {% if settings.fallback %}
    or now() - chosen.loaded_at <= {{ settings.fallback }}
    {% endif %};
