select count(distinct tenant_id) as tenants from ({{ declared }}) as declared;
