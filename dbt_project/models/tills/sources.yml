version: 2

sources:
  - name: tills
    schema: tills
    tables:
      - name: sales
        description: One row a sale. The loader updates rows in place, and sends no counts.
        config:
          loaded_at_field: synced_at
          freshness:
            error_after: {count: 26, period: hour}
          meta:
            partition_gate:
              tenant: store_id
              business_date: sold_on
              batch: null
              key: [sale_id]
              key_scope: feed
              deleted: is_deleted
              max_removed: 10%
              counts: at_least
              min_volume: 60%
              manifest: sales_owed
              completions: null
              calendar: {from: 2026-08-25, to: 2026-09-22}
              evidence: "{{ env_var('PARTITION_GATE_EVIDENCE', 'evidence') }}"
