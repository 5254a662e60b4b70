"""Reconciles on any other warehouse, through its dbt adapter and dbt's cross-database macros."""
