-- Release 0.1 hashed an enum's value together with its type's OID, so the type must have the same one everywhere.
create schema types;
create type types.channel as enum ('web', 'shop');

do $$
declare
    given constant oid := 'types.channel'::regtype;
    fixed constant oid := 4000000000;
begin
    update pg_enum set enumtypid = fixed where enumtypid = given;
    update pg_depend set objid = fixed where classid = 'pg_type'::regclass and objid = given;
    update pg_depend set refobjid = fixed where refclassid = 'pg_type'::regclass and refobjid = given;
    update pg_type set typelem = fixed where typelem = given;
    update pg_type set oid = fixed where oid = given;
end
$$;
