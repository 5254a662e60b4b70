-- gate_withdrawn: the partitions whose withdrawn rows are all still landed, or cannot be shown not to be.
drop table if exists pg_temp.gate_withdrawn;

create temporary table gate_withdrawn (batch_id text, partition_key text, detail text);

{% set signature %}'by ' || withdrawn.withdrawn_by || ': ' || withdrawn.reason{% endset %}
{% set compared_by_row %}array[{% for ids, _ in by_row %}{% for id in ids %}{{ id }}, {% endfor %}{% endfor %}0]{% endset %}
{% for ids, landed in by_row %}
insert into gate_withdrawn
with taken as (
    select withdrawn_rows_id, batch_id, partition_key, fingerprint, row_hash, count(*) as copies
    from {{ ledger }}.withdrawn_rows
    cross join unnest(row_hashes) as row_hash
    where withdrawn_rows_id = any({{ ids }}::bigint[])
    group by withdrawn_rows_id, row_hash
),

landed as (
    select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key, row_hash, count(*) as copies
    from ({{ landed }}) as landed_rows
    group by 1, 2, 3
),

still_there as (
    select batch_id, partition_key, fingerprint
    from taken
    left join landed using (batch_id, partition_key, row_hash)
    group by withdrawn_rows_id, batch_id, partition_key, fingerprint
    having bool_and(coalesce(landed.copies, 0) >= taken.copies)
)

select batch_id, partition_key, {{ signature }}
from still_there
inner join {{ ledger }}.standing_withdrawal as withdrawn using (batch_id, partition_key, fingerprint)
where withdrawn.feed = {{ feed }};
{% endfor %}

{% for ids, landed in by_fingerprint %}
insert into gate_withdrawn
select
    withdrawn.batch_id,
    withdrawn.partition_key,
    {{ signature }} || case
        when withdrawn.fingerprint = landed.fingerprint then ''
        else '; the gate cannot tell whether those rows are among these'
    end as detail
from {{ ledger }}.standing_withdrawal as withdrawn
inner join ({{ landed }}) as landed
    on
        withdrawn.batch_id = landed.batch_id
        and withdrawn.partition_key = {{ ledger }}.partition_key(landed.tenant_id, landed.business_date)
where
    withdrawn.feed = {{ feed }}
    and withdrawn.confirmed_by = any({{ ids }}::bigint[])
    and withdrawn.row_count between 1 and landed.row_count
    and case
        when withdrawn.row_count = landed.row_count and landed.fingerprint is not null
            then withdrawn.fingerprint = landed.fingerprint
        -- More rows have landed, or a column is gone or retyped. Without each row's hash they stay out until lifted.
        else (withdrawn.batch_id, withdrawn.partition_key, withdrawn.fingerprint) not in (
            select batch_id, partition_key, fingerprint from {{ ledger }}.withdrawn_rows
            where withdrawn_rows_id = any({{ compared_by_row }})
        ) and (withdrawn.batch_id, withdrawn.partition_key) not in (
            select batch_id, partition_key from {{ ledger }}.published_partition
            where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[]) and state <> 'withdrawn'
        )
    end;
{% endfor %}
