# Written by `partition-gate init`. A gate run needs all four tests: without one, its decision is UNKNOWN.
version: 2

models:
  - name: orders_census
    description: What has landed in orders. One row for each batch, tenant and business date.
    data_tests:
      - partition_gate.manifest_verdict:
          name: orders_manifest_verdict
      - partition_gate.freshness_verdict:
          name: orders_freshness_verdict
      - partition_gate.completeness_verdict:
          name: orders_completeness_verdict
      - partition_gate.rows_verdict:
          name: orders_rows_verdict
