"""The user's dbt project: its feeds, settings and profile, and the dbt runner."""
