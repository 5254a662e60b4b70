select * from (
    {% include 'ledger/waivers.sql' %}

) as waivers
where state = 'active' and batch_id = any({{ batch_ids }}::text[])
