"""Judges incremental models. `audit` reads a project's files, with no dbt; `compare` asks the warehouse."""
