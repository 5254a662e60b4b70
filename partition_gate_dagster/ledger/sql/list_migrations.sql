select name from {{ ledger }}.migration;
