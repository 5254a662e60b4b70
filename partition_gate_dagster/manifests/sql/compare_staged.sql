-- Each revision of each batch in the files, against what the table has under it and under the batch's other revisions.
{% set revision = 'manifest_revision' | identifier if 'manifest_revision' in staged else 'unversioned' %}
analyze staged_manifest;

with revisions as (
    select
        {{ batch }}::text as batch_id,
        {{ revision }}::text as revision,
        count(given) as partitions,
        count(*) - count(kept) as added,
        count(*) - count(given) as left_out,
        count(*) filter (where given <> kept) as changed,
        coalesce(min(line) filter (where given <> kept), min(line) filter (where given || kept is null)) as example,
        max(count(kept)) over (partition by {{ batch }}::text) as most_partitions
    from (select {{ key }}, row({{ content }})::text as given from staged_manifest) as files
    full join (
        select {{ key }}, row({{ content }})::text as kept from {{ table }}
        where {{ batch }} in (select {{ batch }} from staged_manifest)
    ) as loaded using ({{ key }}), concat(tenant_id, ' on ', business_date) as line
    group by 1, 2
)

select * from revisions where partitions > 0 order by batch_id collate "C", revision collate "C";
