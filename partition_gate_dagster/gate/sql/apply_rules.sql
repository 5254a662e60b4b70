-- Record each partition's standing, apply the rules to those that are to be judged, and sort the batches by standing.
{% set fact_columns %}{{ fact_names | map('identifier') | join(', ') }}{% endset %}
create temporary table gate_standing on commit drop as
select batch_id, partition_key, state, standing
from gate_facts
inner join (
    select (jsonb_populate_record(null::gate_facts, answer)).*, answer ->> 'standing' as standing
    from jsonb_array_elements({{ standings | json }}) as answer
) as answers (no_batch_id, no_partition_key) using ({{ fact_columns }});

insert into {{ ledger }}.excuse
select {{ gate_run_id }}, batch_id, partition_key, standing from gate_standing
where standing not in ('judge', 'adopted');

{% include 'gate/keep_findings.sql' %}

delete from gate_census using gate_standing
where
    gate_census.batch_id = gate_standing.batch_id
    and gate_census.partition_key = gate_standing.partition_key
    and gate_standing.standing not in ('judge', 'adopted');

-- Only a valid manifest can drop a partition, so its batch is judged even if no other partition is.
-- That holds too where a new revision leaves out a partition that never went out.
delete from gate_batches
where batch_id in (
    select batch_id from gate_standing
    group by batch_id
    having not bool_or(standing in ('judge', 'adopted', 'dropped'))
    except
    select batch_id from (select *, {{ gate_run_id }} as census_run_id from gate_revision) as batch
    where manifest_revision <> authorized_revision and {% include 'gate/revised_away.sql' %}

);

{% include 'gate/record_findings.sql' %}

select
    array(select batch_id from gate_revision except select batch_id from gate_batches order by 1) as left_alone,
    array(
        select batch_id from gate_standing where standing = 'adopted'
        except
        select batch_id from gate_standing where standing = 'judge'
        order by 1
    ) as followed,
    array(
        select distinct batch_id from gate_standing
        where standing = 'adopted' or (standing = 'settled' and state = 'adopted')
        order by 1
    ) as adopted;
