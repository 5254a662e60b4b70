-- Keep the lines of the batches that are named, or that declare one of the dates, and describe each revision.
-- The manifest is read once, so what is authorized is what was checked, and a long range costs no more for each batch.
create temporary table {{ lines | identifier }} as
with declared as materialized (
    {{ declared }}
)

select * from declared
where
    batch_id = any({{ batch_ids }}::text[])
    {% if dates %}
    or batch_id in (select batch_id from declared where business_date between {{ dates[0] }} and {{ dates[1] }})
    {% endif %}
;

analyze {{ lines | identifier }};

select
    batch_id,
    manifest_revision,
    count(*) = count(distinct row(tenant_id, business_date)) filter (
        where num_nulls(tenant_id, business_date, expected_row_count, allow_empty) = 0
    ) as is_valid
from {{ lines | identifier }}
where manifest_revision is not null
group by batch_id, manifest_revision
order by batch_id, manifest_revision;
