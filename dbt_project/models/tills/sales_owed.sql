{{ config(materialized='view', meta={'dagster': {'group': 'sales'}}) }}

{{ partition_gate.roster_manifest(['north', 'south'], '2026-08-25', '2026-09-22', min_rows=1) }}
