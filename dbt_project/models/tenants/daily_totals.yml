version: 2

models:
  - name: daily_totals
    description: Billing totals. One row a tenant and business date, rebuilt when the gate publishes that partition.
    config:
      meta:
        dagster:
          group: source_events
