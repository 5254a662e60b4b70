-- Written by `partition-gate init`. Counts what has landed in order_items, for a gate run to judge.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('shop', 'order_items'),
    manifest=source('shop', 'order_items_manifest')
) }}
