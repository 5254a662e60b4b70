-- gate_moved_keys: each published key that has landed in another partition, where either is of the given batches.
-- Gives the batches in which those keys are published.
{% set key_columns %}{% for _ in key %}{{ ('key_' ~ loop.index) | identifier }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
{% set published_keys %}
    select
        _gate_batch_id as batch_id,
        _gate_tenant_id as tenant_id,
        _gate_business_date as business_date
        {% for column in key %}
        , {{ column.name | identifier }} as {{ ('key_' ~ loop.index) | identifier }}
        {% endfor %}
    from {{ published }}
{% endset %}
{% set pair %}
    published.*,
    landed.batch_id as other_batch_id,
    landed.tenant_id as other_tenant_id,
    landed.business_date as other_business_date
{% endset %}
-- A small batch is looked up in the key's index, and history is not read.
set local enable_nestloop = on;

create temporary table gate_moved_keys on commit drop as
select {{ pair }}
from ({{ landed }}) as landed
inner join (
    {{ published_keys }}
    where {% if landed_anywhere %}_gate_batch_id is not null{% else %}{{ in_batches }}{% endif %}

) as published using ({{ key_columns }}{% if not landed_anywhere %}, batch_id{% endif %})
where
    (published.batch_id, published.tenant_id, published.business_date)
    is distinct from (landed.batch_id, landed.tenant_id, landed.business_date);

set local enable_nestloop = off;

{% if landed_anywhere %}
-- The rest of the landing table is searched only for keys that have left their batch.
create temporary table gate_keys_gone on commit drop as
select *
from ({{ published_keys }} where {{ in_batches }}) as published
where not exists (
    select from ({{ landed }}) as landed
    where
        landed.batch_id = published.batch_id
        {% for _ in key %}
        and landed.{{ ('key_' ~ loop.index) | identifier }} = published.{{ ('key_' ~ loop.index) | identifier }}
        {% endfor %}
);

analyze gate_keys_gone;
set local enable_nestloop = on;

with found as materialized (
    select {{ pair }}
    from gate_keys_gone as published
    inner join ({{ landed_anywhere }}) as landed using ({{ key_columns }})
    where exists (select from gate_keys_gone)
)

insert into gate_moved_keys
select * from found
where other_batch_id <> all({{ batch_ids }}::text[]) and other_batch_id is not null;

set local enable_nestloop = off;
{% endif %}

select distinct batch_id from gate_moved_keys;
