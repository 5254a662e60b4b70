-- Shares the feed's lock until the transaction ends, unless a gate has it.
select pg_try_advisory_xact_lock_shared(hashtextextended({{ key }}, 0));
