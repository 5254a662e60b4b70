"""Judges incremental models from a dbt project's files alone: no adapter, no connection, and no dbt."""
