-- Written by `partition-gate init`. Measures orders during a gate run, and appends the result to the ledger.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('shop', 'orders'),
    manifest=source('shop', 'orders_manifest')
) }}
