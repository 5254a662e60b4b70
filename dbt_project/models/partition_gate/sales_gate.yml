# Written by `partition-gate init`. A gate run needs all four tests: without one, its decision is UNKNOWN.
version: 2

models:
  - name: sales_census
    description: What has landed in sales. One row for each batch, tenant and business date.
    data_tests:
      - partition_gate.manifest_verdict:
          name: sales_manifest_verdict
      - partition_gate.freshness_verdict:
          name: sales_freshness_verdict
      - partition_gate.completeness_verdict:
          name: sales_completeness_verdict
      - partition_gate.rows_verdict:
          name: sales_rows_verdict
