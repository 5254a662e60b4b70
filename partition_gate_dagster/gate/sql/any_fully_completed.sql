-- Whether some revision of a batch now has a completion for every partition that it declares.
select exists (
    select
    from ({{ declared }}) as declared
    left join ({{ completed }}) as completed using (batch_id, tenant_id, business_date)
    group by batch_id, declared.manifest_revision
    having bool_and(completed.line_hash is not null)
) as found;
