-- A column that the file leaves out gets what its absence from the table would mean.
{% set defaults = ['batch_id', 'allow_empty', 'manifest_revision', 'manifest_created_at'] %}
{% set filled = defaults | select('in', present) | reject('in', stated) | list %}
insert into {{ table }} (
    {% for name in stated + filled %}{{ name | identifier }}{% if not loop.last %}, {% endif %}{% endfor %}

)
select
    *
    {% if 'batch_id' in filled %}, business_date::date{% endif %}
    {% if 'allow_empty' in filled %}, expected_row_count::numeric = 0{% endif %}
    {% if 'manifest_revision' in filled %}, {{ unversioned }}{% endif %}
    {% if 'manifest_created_at' in filled %}, now(){% endif %}

from staged_manifest
where (
    {{ batch }}::text collate "C",
    {% if 'manifest_revision' in stated %}manifest_revision{% else %}{{ unversioned }}{% endif %}::text collate "C"
) in (select batch_id, manifest_revision from staged_revision where is_new);
