version: 2

models:
  - name: sales_owed
    description: Each store owes at least one sale a day. One row a store and date.
