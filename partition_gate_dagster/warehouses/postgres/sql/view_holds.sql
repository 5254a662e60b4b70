-- Whether the view is defined by this code. PostgreSQL prints both definitions in one form.
-- The candidate must not outlive the transaction: it would keep a loader from dropping the tables that it reads.
create temporary view gate_candidate as (
    {{ code }}
);

select set_config(
    'partition_gate.view_holds',
    (pg_get_viewdef('pg_temp.gate_candidate'::regclass) = pg_get_viewdef(to_regclass({{ view }})))::text,
    true
);

drop view pg_temp.gate_candidate;

select current_setting('partition_gate.view_holds') = 'true';
