select business_date, partitions
from {{ ledger }}.dagster_day
where feed = {{ feed }} and shown_in = {{ shown_in }} and business_date = any({{ days }}::date[]);
