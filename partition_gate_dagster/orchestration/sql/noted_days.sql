select business_date, version, judged_count, failing_count
from {{ ledger }}.dagster_day
where feed = {{ feed }} and shown_in = {{ shown_in }} and business_date between {{ first }} and {{ last }};
