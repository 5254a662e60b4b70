version: 2

sources:
  - name: landing
    schema: landing
    tables:
      - name: source_events
        description: Billing events as the producer loads them. One row an event.
        config:
          loaded_at_field: loaded_at
          freshness:
            warn_after: {count: 6, period: hour}
            error_after: {count: 8, period: hour}
          meta:
            partition_gate:
              key: [record_id]
              publish_as: published_batch
              calendar: {from: 2026-09-22}
              loader: partition_gate_dagster.demo.producer:load
              evidence: "{{ env_var('PARTITION_GATE_EVIDENCE', 'evidence') }}"
              owners:
                producer: billing-platform
                operator: data-on-call
                consumer: finance-analytics
                platform: data-platform
        columns:
          - name: record_id
            data_tests: [not_null, unique]
          - name: tenant_id
            data_tests: [not_null]

      - name: expected_partitions
        description: The producer's manifest. One row for each batch, tenant and business date.

      - name: delivery_completion
        description: The producer's record that it finished a partition. One row an attempt.
