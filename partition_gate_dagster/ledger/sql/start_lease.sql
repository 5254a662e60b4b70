select
    current_setting('idle_session_timeout') as timeout_before,
    set_config('idle_session_timeout', {{ milliseconds }}::text, false) as idle,
    set_config('idle_in_transaction_session_timeout', {{ milliseconds }}::text, false) as idle_in_transaction;
