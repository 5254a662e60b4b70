{#
    The four verdicts, as tests on a feed's census model. Each selects its verdict's findings.
    In a gate run those are the run's own, and the gate makes the test an error. Under any other dbt command they
    are the findings that stand open, and only warn: a held batch must not fail the build of what is published.
#}
{% macro verdict_findings(verdict) %}
    {{ return(adapter.dispatch('partition_gate_verdict_findings', 'partition_gate')(verdict)) }}
{% endmacro %}


{% macro postgres__partition_gate_verdict_findings(verdict) %}
    {% set ledger = partition_gate.ledger() %}
    {% set columns = 'finding.batch_id, finding.tenant_id, finding.business_date, finding.reason' %}

    {% if execute and partition_gate.gate_run_id() %}
        select {{ columns }}
        from {{ ledger }}.finding
        where finding.gate_run_id = {{ partition_gate.gate_run_id() }} and finding.verdict = '{{ verdict }}'
    {% elif execute and partition_gate.ledger_exists() %}
        {% set census = graph.nodes[model.attached_node] %}
        select {{ columns }}
        from {{ ledger }}.batch_status as batch
        join {{ ledger }}.finding_status as finding
            on coalesce(batch.census_run_id, batch.gate_run_id) = finding.gate_run_id
            and batch.batch_id is not distinct from finding.batch_id
        where batch.feed || '_census' = '{{ census.name }}' and finding.verdict = '{{ verdict }}' and finding.is_open
    {% else %}
        select null::text as reason where false
    {% endif %}
{% endmacro %}


{# Trino cannot read the ledger. A gate run tells the test of its findings; no other command has any to select. #}
{% macro trino__partition_gate_verdict_findings(verdict) %}
    select cast(null as varchar) as reason where false
    {% for found in partition_gate.gate_run().findings or [] if found.verdict == verdict %}
        {# An array holds at most 10,000 values. #}
        {% for done in range(0, found.copies, 10000) %}
            union all select * from unnest(repeat('{{ found.reason }}', {{ [found.copies - done, 10000] | min }}))
        {% endfor %}
    {% endfor %}
{% endmacro %}


{% test manifest_verdict(model) %}
    {{ config(severity='warn') }}
    {{ partition_gate.verdict_findings('manifest') }}
{% endtest %}


{% test freshness_verdict(model) %}
    {{ config(severity='warn') }}
    {{ partition_gate.verdict_findings('freshness') }}
{% endtest %}


{% test completeness_verdict(model) %}
    {{ config(severity='warn') }}
    {{ partition_gate.verdict_findings('completeness') }}
{% endtest %}


{% test rows_verdict(model) %}
    {{ config(severity='warn') }}
    {{ partition_gate.verdict_findings('rows') }}
{% endtest %}
