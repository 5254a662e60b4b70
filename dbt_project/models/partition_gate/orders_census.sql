-- Written by `partition-gate init`. Counts what has landed in orders, for a gate run to judge.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('shop', 'orders'),
    manifest=source('shop', 'orders_manifest')
) }}
