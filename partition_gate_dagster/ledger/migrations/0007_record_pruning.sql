create table {{ ledger }}.pruning (
    pruning_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    older_than interval not null,
    database_role text not null default session_user,
    pruned_at timestamptz not null default now()
);

-- A run whose detail and bundle are gone. That it ran, what it decided and its evidence's digest stay.
create table {{ ledger }}.pruned_run (
    gate_run_id text primary key references {{ ledger }}.gate_run,
    pruning_id bigint not null references {{ ledger }}.pruning
);

-- A pruning whose bundles are all deleted. The next finishes any that was cut short.
create table {{ ledger }}.finished_pruning (
    pruning_id bigint primary key references {{ ledger }}.pruning
);

{% for history in ['pruning', 'pruned_run', 'finished_pruning'] %}
create trigger append_only before update or delete or truncate on {{ ledger }}.{{ history | identifier }}
for each statement execute function {{ ledger }}.refuse_rewrite();
{% endfor %}

create function {{ ledger }}.refuse_unless_pruning() returns trigger
language plpgsql as $$
declare
    is_pruning boolean;
begin
    execute format('select exists(select from %I.pruning where pruned_at = now())', tg_table_schema) into is_pruning;
    if tg_op = 'DELETE' and is_pruning then
        return null;
    end if;
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

-- A run's detail can be deleted, by a transaction that has recorded a pruning.
{% for detail in ['judged_manifest', 'judged_completion', 'census', 'excuse', 'finding', 'acceptance'] %}
create or replace trigger append_only before update or delete or truncate on {{ ledger }}.{{ detail | identifier }}
for each statement execute function {{ ledger }}.refuse_unless_pruning();
{% endfor %}

-- Where all tables are replicated, one with no key would refuse the delete.
alter table {{ ledger }}.judged_manifest replica identity full;
alter table {{ ledger }}.judged_completion replica identity full;

create index on {{ ledger }}.waived_finding (finding_id);
