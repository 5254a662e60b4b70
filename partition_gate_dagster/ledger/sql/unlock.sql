select
    pg_advisory_unlock(hashtextextended({{ key }}, 0)) as released,
    set_config('idle_session_timeout', {{ idle_session_timeout }}, false) as idle;
