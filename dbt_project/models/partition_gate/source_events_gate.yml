# Written by `partition-gate init`. A gate run needs all four tests: without one, its decision is UNKNOWN.
version: 2

models:
  - name: source_events_census
    description: What has landed in source_events. One row for each batch, tenant and business date.
    data_tests:
      - partition_gate.manifest_verdict:
          name: source_events_manifest_verdict
      - partition_gate.freshness_verdict:
          name: source_events_freshness_verdict
      - partition_gate.completeness_verdict:
          name: source_events_completeness_verdict
      - partition_gate.rows_verdict:
          name: source_events_rows_verdict
