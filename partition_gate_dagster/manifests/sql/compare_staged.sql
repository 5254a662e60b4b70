-- Each revision of each batch in the file, and how many of its partitions differ from what the table has under it.
{% macro lines(relation, columns) %}
select
    {{ batch }}::text collate "C" as batch_id,
    {% if 'manifest_revision' in columns %}manifest_revision{% else %}{{ unversioned }}{% endif %}::text
    collate "C" as manifest_revision,
    concat(tenant_id, ' on ', business_date) collate "C" as partition_name,
    row({% for name in stated %}{{ name | identifier }}, {% endfor %}0)::text collate "C" as content
from {{ relation }}
{% endmacro %}
analyze staged_manifest;

create temporary table staged_revision on commit drop as
select batch_id, manifest_revision, count(*) as partitions, true as is_new
from ({{ lines('staged_manifest' | identifier, stated) }}) as staged
group by batch_id, manifest_revision;

analyze staged_revision;

update staged_revision set is_new = false
where (batch_id, manifest_revision) in (select batch_id, manifest_revision from ({{ lines(table, present) }}) as kept);

with both_sides as (
    select *, 1 as side from ({{ lines('staged_manifest' | identifier, stated) }}) as staged
    union all
    select *, -1 from ({{ lines(table, present) }}) as kept
),

unmatched as (
    select batch_id, manifest_revision, partition_name
    from both_sides
    inner join staged_revision using (batch_id, manifest_revision)
    where not staged_revision.is_new
    group by batch_id, manifest_revision, partition_name, content
    having sum(side) <> 0
)

select
    batch_id,
    manifest_revision,
    staged_revision.partitions,
    staged_revision.is_new,
    count(distinct unmatched.partition_name) as differences,
    min(unmatched.partition_name) as example
from staged_revision
left join unmatched using (batch_id, manifest_revision)
group by batch_id, manifest_revision, staged_revision.partitions, staged_revision.is_new
order by batch_id, manifest_revision;
