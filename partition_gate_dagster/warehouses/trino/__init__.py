"""Iceberg tables on a Trino cluster. The ledger is elsewhere, so results are copied to its session."""
