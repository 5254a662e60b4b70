insert into {{ ledger }}.erasure (feed, tenant_id, row_count, erased_by, reason)
values ({{ feed }}, {{ tenant }}, {{ rows }}, {{ signed.by }}, {{ signed.reason }});
