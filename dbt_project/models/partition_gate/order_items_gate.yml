# Written by `partition-gate init`. A gate run needs all four tests: without one, its decision is UNKNOWN.
version: 2

models:
  - name: order_items_census
    description: What has landed in order_items. One row for each batch, tenant and business date.
    data_tests:
      - partition_gate.manifest_verdict:
          name: order_items_manifest_verdict
      - partition_gate.freshness_verdict:
          name: order_items_freshness_verdict
      - partition_gate.completeness_verdict:
          name: order_items_completeness_verdict
      - partition_gate.rows_verdict:
          name: order_items_rows_verdict
