select
    manifest_revision,
    count(*) = count(distinct row(tenant_id, business_date)) filter (
        where num_nulls(tenant_id, business_date, expected_row_count, allow_empty) = 0
    ) as is_valid
from ({{ declared }}) as declared
where batch_id = {{ batch_id }} and manifest_revision is not null
group by manifest_revision
order by manifest_revision;
