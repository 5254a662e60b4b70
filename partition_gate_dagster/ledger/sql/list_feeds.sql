select * from {{ ledger }}.feed
order by feed;
