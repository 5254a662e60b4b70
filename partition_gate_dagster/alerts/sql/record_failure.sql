insert into {{ ledger }}.alert_failure (feed, destination, subject, error)
values ({{ feed }}, {{ destination }}, {{ subject }}, {{ error }});
