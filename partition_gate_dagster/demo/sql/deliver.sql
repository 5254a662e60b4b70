-- What the producer's loader does: replace the tenant's rows in the batch, and say that it has finished.
delete from landing.source_events
where batch_id = {{ batch_id }} and tenant_id = {{ tenant_id }};

insert into landing.source_events
select
    {{ tenant_id }},
    {{ business_date }},
    {{ batch_id }},
    concat_ws('-', {{ tenant_id }}, {{ business_date }}, number),
    25 * number,
    now()
from generate_series(1, {{ row_count }}) as number;

insert into landing.delivery_completion
values ({{ batch_id }}, {{ tenant_id }}, {{ business_date }}, 'r1', true, {{ row_count }}, now());
