-- The type of a setting's expression, and proof that it casts to what the gate needs. No row is read.
select pg_typeof((
    select {{ expression }}
    from {{ relation }}
    where false and {{ expression }}::{{ wanted }} is null
))::text;
