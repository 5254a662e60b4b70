(
    select
        null::text as _gate_batch_id,
        null::text as _gate_tenant_id,
        null::date as _gate_business_date,
        null::bigint as _publication_id
) as not_yet_built
