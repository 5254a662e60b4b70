-- Written by `partition-gate init`. Measures order_items during a gate run, and appends the result to the ledger.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('shop', 'order_items'),
    manifest=source('shop', 'order_items_manifest')
) }}
