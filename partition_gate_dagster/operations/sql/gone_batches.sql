-- Of the batches that are named, or were judged with one of the dates: those that have no manifest line now, and owe
-- something. `empty_partitions` were waived or withdrawn, and hold no rows.
with gone as (
    select batch.batch_id, batch.published_whole, batch.census_run_id
    from {{ ledger }}.batch_status as batch
    where
        batch.feed = {{ feed }}
        and (
            batch.batch_id = any({{ batch_ids }}::text[])
            {% if dates %}
            or exists (
                select from {{ ledger }}.batch_census as measured
                where
                    measured.gate_run_id = batch.census_run_id
                    and measured.batch_id = batch.batch_id
                    and measured.first_business_date <= {{ dates[1] }}
                    and measured.last_business_date >= {{ dates[0] }}
                offset 0
            )
            {% endif %}
        )
        and batch.batch_id not in (select batch_id from ({{ declared }}) as declared where batch_id is not null)
),

described as (
    select
        batch_id,
        coalesce((
            select manifest_revision from {{ ledger }}.revision_authorization as authorized
            where authorized.feed = {{ feed }} and authorized.batch_id = gone.batch_id
            order by authorization_id desc
            limit 1
        ), 'unversioned') as manifest_revision,
        array(
            select array[held.batch_id, held.tenant_id, held.business_date::text]
            from {{ ledger }}.published_partition as held
            where
                held.feed = {{ feed }}
                and held.batch_id = gone.batch_id
                and held.state in ('waived', 'withdrawn')
                and held.row_count = 0
        ) as empty_partitions,
        not published_whole and (
            select bool_or(part.outcome = 'failed' or (part.published_state is null and part.outcome <> 'superseded'))
            from {{ ledger }}.partition_status as part
            where part.feed = {{ feed }} and part.batch_id = gone.batch_id
        ) is not false as owes
    from gone
)

select batch_id, manifest_revision, empty_partitions from described
where owes or cardinality(empty_partitions) > 0;
