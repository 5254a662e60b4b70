"""Judges incremental models from a dbt project's files: no adapter, no connection, and no dbt. Start at `audit`."""
