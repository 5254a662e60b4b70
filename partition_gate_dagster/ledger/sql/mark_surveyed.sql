update {{ ledger }}.feed set surveyed_at = clock_timestamp()
where feed = {{ feed }};
