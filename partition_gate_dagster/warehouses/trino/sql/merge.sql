{# The source has a row for each partition to empty, which matches its rows, and the rows to add, which match none. #}
{% set columns = landing.columns if landing else [] %}
{% set to_copy %}
    from {{ rows }}
    where {{ scope }}
    {% if landing and not all_landed %}
    and {{ landing.placing.key }} in (select line[1] from {{ ticket }} where line[2] = 'copy')
    {% endif %}
{% endset %}
merge into {{ published }}
using (
    select *
    from (
        select
            {% for column in columns %}
            null as gate_value_{{ loop.index }},
            {% endfor %}
            null as gate_batch, null as gate_tenant, null as gate_date, line[1] as gate_emptied
        from {{ ticket }}
        {% if landing %}
        union all
        select
            {% for column in columns %}
            {{ column.name | identifier }},
            {% endfor %}
            cast({{ landing.placing.batch }} as varchar),
            cast({{ landing.placing.tenant }} as varchar),
            cast({{ landing.placing.business_date }} as date),
            null
        {{ to_copy }}
        {% endif %}
    )
    -- A commit cannot be undone, so the counts are checked inside the statement.
    where (
        select case
            when (select count(*) from {{ ticket }}) <> {{ partitions }}
                then fail('another command has cancelled this publication')
            {% if landing %}
            when (select count(*) {{ to_copy }}) <> {{ rows_to_copy }}
                then fail('the rows to copy are not as many as were judged. Look for a volatile expression in the settings')
            {% endif %}
            when count(*) <> {{ rows_to_remove }}
                then fail('the published rows are not as many as were planned for. Look for something else that writes to the table')
            else true
        end
        from {{ published }}
        where {{ around }} and {{ key }} in (select line[1] from {{ ticket }})
    )
) as gate_change
    on {{ around }} and {{ key }} = gate_emptied
when matched then delete
{% if landing %}
when not matched and gate_emptied is null then insert (
    {% for column in columns %}
    {{ column.name | identifier }},
    {% endfor %}
    _gate_batch_id, _gate_tenant_id, _gate_business_date, _publication_id
) values (
    {% for column in columns %}
    gate_value_{{ loop.index }},
    {% endfor %}
    gate_batch, gate_tenant, gate_date, {{ publication_id }}
)
{% endif %}
