-- Written by `partition-gate init`. Counts what has landed in sales, for a gate run to judge.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('tills', 'sales'),
    manifest=ref('sales_owed')
) }}
