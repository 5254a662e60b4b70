"""Iceberg tables on a Trino cluster: the engine and the SQL that `warehouses/remote` needs."""
