"""The gate's own record in PostgreSQL: the connection, migrations, locks, and what stands."""
