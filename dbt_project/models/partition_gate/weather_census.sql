-- Written by `partition-gate init`. Counts what has landed in weather, for a gate run to judge.
{{ config(materialized='partition_gate_census', tags=['partition_gate']) }}

{{ partition_gate.census(
    landing=source('airports', 'weather'),
    manifest=ref('weather_manifest')
) }}
