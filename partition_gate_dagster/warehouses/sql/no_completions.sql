(
    select
        null::text as batch_id,
        null::text as tenant_id,
        null::date as business_date,
        null::timestamptz as completed_at
    where false
) as none_sent
