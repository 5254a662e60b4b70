call system.runtime.kill_query({{ query_id }}, 'Its gate has stopped, or has lost its lock')
