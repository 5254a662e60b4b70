-- The pin is one transaction that lasts the whole run, and PostgreSQL 17 can limit that. The lease ends a frozen gate.
select set_config('transaction_timeout', '0', false) as lifted
where current_setting('transaction_timeout', true) <> '0';
