-- The values take the table's own types. A completion that is already there, time and all, is not added again.
{% set listed = columns | map('identifier') | join(', ') %}
with given as (
    select typed.*
    from jsonb_array_elements({{ completions | json }}::jsonb) as completion,
        jsonb_populate_record(
            null::{{ table }}, jsonb_build_object('completed_at', statement_timestamp()) || jsonb_strip_nulls(completion)
        ) as typed
),

inserted as (
    insert into {{ table }} ({{ listed }})
    select {{ listed }} from given
    {% if completions | selectattr('completed_at') | list %}
    except select {{ listed }} from {{ table }} where business_date in (select business_date from given)
    {% endif %}
    returning 1
)

select count(*) as recorded from inserted;
