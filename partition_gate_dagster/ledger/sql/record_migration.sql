insert into {{ ledger }}.migration (name) values ({{ name }});
