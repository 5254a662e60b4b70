select
    exists (select from ({{ declared }}) as declared where tenant_id = {{ tenant }})
    or exists (select from ({{ landed }}) as landed where tenant_id = {{ tenant }}) as has_tenant;
