-- The zone that the user's own dbt commands get. A repaired row must be computed as its neighbours were.
select reset_val from pg_settings where name = 'TimeZone';
