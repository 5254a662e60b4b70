insert into {{ ledger }}.gate_run (gate_run_id, feed, command, audit_only, automatic, gate_sql_revision, plan)
values (
    {{ gate_run_id }}, {{ feed }}, {{ request.command }}, {{ request.audit_only }}, {{ request.automatic }},
    {{ gate_sql_revision }}, {{ plan }}
)
returning started_at;
