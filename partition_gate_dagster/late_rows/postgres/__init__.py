"""Reconciles on PostgreSQL directly: in one snapshot, with SQL tuned for it, and without the wait for dbt to start."""
