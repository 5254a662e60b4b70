-- Written by `partition-gate init`. dbt creates this table and applies its grants; only the gate writes its rows.
{{ config(materialized='partition_gate_published', full_refresh=false, tags=['partition_gate']) }}

{{ partition_gate.published(
    landing=source('tills', 'sales'),
    census=ref('sales_census')
) }}
