insert into {{ ledger }}.erasure (feed, tenant_id, row_count, erased_by, reason, delivery)
values ({{ feed }}, {{ tenant }}, {{ rows }}, {{ signed.by }}, {{ signed.reason }}, {{ delivery }});
