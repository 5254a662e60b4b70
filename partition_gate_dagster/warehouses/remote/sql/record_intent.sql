insert into {{ ledger }}.intent (
    feed, publication_id, published_relation, ticket, batch_id, tenant_id, business_date, writes, plan
)
values (
    {{ feed }}, {{ publication_id }}, {{ published }}, {{ ticket }},
    {{ witness.batch_id }}, {{ witness.tenant_id }}, {{ witness.business_date }}, {{ writes }}, {{ plan | json }}
)
returning *;
