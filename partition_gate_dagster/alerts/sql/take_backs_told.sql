select
    destination,
    kind,
    take_back_id
from {{ ledger }}.take_back_alert
where feed = {{ feed }} and sent_at > now() - {{ within }};
