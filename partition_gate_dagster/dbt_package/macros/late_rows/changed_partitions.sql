{#
    For a model over a published table. The pre-hook deletes each partition that the model holds in another version
    than the published one, and the body selects each that it then lacks. No watermark is kept, so a publication that
    falls between them is picked up by the next run, and so is a run that fails between them.
#}
{% macro changed_partitions(published) %}
    {% if execute and config.get('materialized') == 'incremental'
        and 'delete_changed_partitions' not in model.config['pre-hook'] | map(attribute='sql') | join %}
        {{ exceptions.raise_compiler_error(
            'changed_partitions needs pre_hook="{{ partition_gate.delete_changed_partitions(ref(...)) }}".'
        ) }}
    {% endif %}
    {{ adapter.dispatch('partition_gate_changed_partitions', 'partition_gate')(published) }}
{% endmacro %}


{% macro delete_changed_partitions(published) %}
    {% if is_incremental() %}
        delete from {{ this }}
        where not exists (
            select 1 from ({{ partition_gate.partition_versions(published) }}) as published
            where _partition_version = published.version and {{ partition_gate.same_partition('', 'published') }}
        )
    {% endif %}
{% endmacro %}


{% macro default__partition_gate_changed_partitions(published) %}
    select published.*, changed.version as _partition_version
    from {{ published }} as published
    inner join ({{ partition_gate.lacking_partitions(published) }}) as changed
        on {{ partition_gate.same_partition('published.', 'changed') }}
{% endmacro %}


{# The dates are listed first, so that the published table's index is used. #}
{% macro postgres__partition_gate_changed_partitions(published) %}
    with changed as materialized ({{ partition_gate.lacking_partitions(published) }})

    select published.*, changed.version as _partition_version
    from {{ published }} as published
    inner join changed on {{ partition_gate.same_partition('published.', 'changed') }}
    {% if is_incremental() %}
    where published._gate_business_date = any(array(select distinct business_date from changed))
        or published._gate_business_date is null
    {% endif %}
{% endmacro %}


{% macro lacking_partitions(published) %}
    select * from ({{ partition_gate.partition_versions(published) }}) as published
    {% if is_incremental() %}
    where not exists (select 1 from {{ this }} as held where {{ partition_gate.same_partition('held.', 'published') }})
    {% endif %}
{% endmacro %}


{# A waived or adopted partition may have a NULL tenant or date, which must match a NULL in a join that can hash. #}
{% macro same_partition(qualifier, versions) -%}
    {% set same = adapter.dispatch('partition_gate_same_or_both_null', 'partition_gate') %}
    {{ same(qualifier ~ '_gate_tenant_id', versions ~ '.tenant_id') }}
    and {{ same(qualifier ~ '_gate_business_date', versions ~ '.business_date') }}
{%- endmacro %}

{% macro default__partition_gate_same_or_both_null(left, right) -%}
    {% for side in (left, right) -%}
        coalesce('=' || cast({{ side }} as {{ dbt.type_string() }}), ''){{ ' = ' if loop.first }}
    {%- endfor %}
{%- endmacro %}

{% macro postgres__partition_gate_same_or_both_null(left, right) %}array[{{ left }}] = array[{{ right }}]{% endmacro %}


{# Writing a batch's rows raises the highest publication and withdrawing them lowers the count, so no version recurs. #}
{% macro partition_versions(published) %}
    {# Only on PostgreSQL does `_status` change in the same commit as the rows. #}
    {% set status = execute and target.type == 'postgres'
        and adapter.get_relation(published.database, published.schema, published.identifier ~ '_status') %}
    {% if status %}
        select tenant_id, business_date, max(publication_id) || '/' || count(*) as version
        from {{ status }}
        where published_row_count > 0
        group by tenant_id, business_date
    {% else %}
        select
            _gate_tenant_id as tenant_id,
            _gate_business_date as business_date,
            cast(max(_publication_id) as {{ dbt.type_string() }})
            || '/' || cast(count(*) as {{ dbt.type_string() }}) as version
        from {{ published }}
        group by _gate_tenant_id, _gate_business_date
    {% endif %}
{% endmacro %}
