select
    count(*) filter (where manifest_revision = {{ revision }}) as lines,
    count(distinct row(tenant_id, business_date)) filter (
        where manifest_revision = {{ revision }}
        and num_nulls(tenant_id, business_date, expected_row_count, allow_empty) = 0
    ) as partitions,
    coalesce(array_agg(distinct manifest_revision) filter (where manifest_revision is not null), '{}') as revisions
from ({{ declared }}) as declared
where batch_id = {{ batch_id }};
