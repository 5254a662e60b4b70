with recorded as (
    insert into {{ ledger }}.waiver (feed, batch_id, manifest_revision, waived_by, reason, expires_at)
    values (
        {{ feed }}, {{ batch_id }}, {{ revision }}, {{ by }}, {{ reason }},
        {% if lasts %}clock_timestamp() + {{ lasts }}{% else %}{{ expires_at }}{% endif %}
    )
    returning waiver_id
)

insert into {{ ledger }}.waived_finding (waiver_id, finding_id)
select recorded.waiver_id, unnest({{ finding_ids }}::bigint[])
from recorded
returning waiver_id;
