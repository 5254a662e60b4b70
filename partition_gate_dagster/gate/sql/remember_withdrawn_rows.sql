insert into {{ ledger }}.withdrawn_rows (feed, batch_id, partition_key, fingerprint, columns, row_hashes)
with hashes as (
    select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key, row_hash
    from ({{ hashes }}) as hashed
),

fingerprints as (
    select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key, fingerprint
    {% if landed %}
    from ({{ landed }}) as landed
    {% else %}
    from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any(array(select distinct batch_id from {{ listed }}))
    {% endif %}
)

select {{ feed }}, batch_id, partition_key, fingerprint, {{ columns | json }}, array_agg(row_hash)
from hashes
inner join fingerprints using (batch_id, partition_key)
where (batch_id, partition_key) in (
    select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) from {{ listed }}
)
group by batch_id, partition_key, fingerprint;
