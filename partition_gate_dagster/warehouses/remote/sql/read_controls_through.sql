-- Evaluates every cast on every line.
select
    (select count(row(declared.*)::text) from ({{ declared }}) as declared)
    + (select count(line_hash) from ({{ completed }}) as completed) as rows_read;
