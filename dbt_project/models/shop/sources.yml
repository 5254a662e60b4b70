version: 2

sources:
  - name: shop
    schema: shop
    config:
      loaded_at_field: loaded_at
      freshness:
        error_after: {count: 26, period: hour}
    tables:
      - name: orders
        description: One row an order.
        config:
          meta:
            partition_gate:
              delivery: sales
              tenant: store_id
              business_date: order_date
              key: [order_id]
              manifest: orders_manifest
              completions: null
              calendar: {from: 2026-09-22, to: 2026-09-22}
              evidence: "{{ env_var('PARTITION_GATE_EVIDENCE', 'evidence') }}"

      - name: order_items
        description: One row a line of an order. It is a view, which takes the store and the date from the order.
        config:
          meta:
            partition_gate:
              delivery: sales
              tenant: store_id
              business_date: order_date
              key: [order_id, line]
              totals: {amount_total: quantity * price}
              manifest: order_items_manifest
              completions: null
              calendar: {from: 2026-09-22, to: 2026-09-22}
              evidence: "{{ env_var('PARTITION_GATE_EVIDENCE', 'evidence') }}"

      - name: orders_manifest
        description: How many orders each store declares for each date.

      - name: order_items_manifest
        description: Likewise for their lines, with the amount that they must add up to.
