-- Written by `partition-gate init`. Counts what has landed in source_events, for a gate run to judge.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('landing', 'source_events'),
    manifest=source('landing', 'expected_partitions'),
    completions=source('landing', 'delivery_completion')
) }}
