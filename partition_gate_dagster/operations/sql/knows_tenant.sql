{% set of_tenant %}feed = any({{ feeds }}::text[]) and tenant_id = {{ tenant }}{% endset %}
select
    exists (select from {{ ledger }}.published_partition where {{ of_tenant }})
    or exists (select from {{ ledger }}.erasure where {{ of_tenant }})
    or exists (select from {{ ledger }}.partition_status where {{ of_tenant }}) as known;
