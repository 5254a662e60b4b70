-- The rows themselves. Findings that need the user's tests or the plan are added later, by gate/late_findings.py.
{% from 'gate/rules/broken.sql' import broken %}
{% call broken('gate_census') %}
    ('DUPLICATE_KEY', repeated_rows > 0, 'rows that share a key: ' || repeated_rows),
    ('NULL_KEY', rows_without_key > 0 or (observed_row_count > 0 and num_nulls(tenant_id, business_date) > 0),
        case
            when tenant_id is null then 'rows with no tenant'
            when business_date is null then 'rows with no business date'
            else 'rows with no key: ' || rows_without_key
        end),
    ('NULL_LOADED_AT', rows_without_load_time > 0, 'rows with no load time: ' || rows_without_load_time)
{% endcall %}
union all
select batch_id, partition_key, 'WITHDRAWN', min(detail) from gate_withdrawn
group by batch_id, partition_key
