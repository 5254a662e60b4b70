insert into {{ ledger }}.waiver_revocation (waiver_id, revoked_by, reason)
values ({{ waiver_id }}, {{ by }}, {{ reason }});
