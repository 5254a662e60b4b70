insert into landing.expected_partitions
select
    {{ batch_id }},
    owed.key,
    {{ business_date }},
    owed.value::int,
    owed.value::int = 0,
    'r1',
    'billing-platform',
    now() - interval '3 hours',
    now() - interval '1 hour'
from jsonb_each_text({{ row_counts }}) as owed;
