"""A dbt project with no feed and no ledger, on some warehouse."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import yaml

from partition_gate_dagster.project.dbt_adapter import dbt_of
from tests.support.lab import Lab

RAW, BUILT = "late_raw", "late_built"
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def ago(days, hour=12):
    return TODAY - timedelta(days=days) + timedelta(hours=hour)


class Warehouse(Lab):
    """`connect` opens a DB-API connection. In a table's columns, `instant` stands for a timestamp with a zone."""

    def __init__(self, directory, output, connect, instant="timestamp with time zone"):
        super().__init__(directory)
        self._connect, self._instant, self.type = connect, instant, output["type"]
        self.write("dbt_project.yml", yaml.safe_dump({"name": "shop", "profile": "shop"}))
        outputs = {"dev": {"schema": BUILT, "threads": 4, **output}}
        self.write("profiles.yml", yaml.safe_dump({"shop": {"target": "dev", "outputs": outputs}}))
        self._tables = {}
        self.drop_schemas()
        self.sql(f"create schema {RAW}")

    def drop_schemas(self):
        for schema in (RAW, BUILT):
            self.sql(f"drop schema if exists {schema} cascade")

    def sql(self, statement):
        with closing(self._connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None

    def create(self, table, columns, rows, **config):
        """Create a raw table, and declare it as a source."""
        self.sql(f"create table {RAW}.{table} ({columns.replace('instant', self._instant)})")
        self.insert(table, *rows)
        self._tables[table] = {"name": table, "config": config}
        source = {"name": "raw", "schema": RAW, "tables": list(self._tables.values())}
        self.write("models/sources.yml", yaml.safe_dump({"sources": [source]}))

    def insert(self, table, *rows):
        values = ", ".join(f"({', '.join(map(self.literal, row))})" for row in rows)
        self.sql(f"insert into {RAW}.{table} values {values}")

    def literal(self, value):
        if isinstance(value, datetime):
            return f"cast('{value.isoformat(' ')}' as {self._instant if value.tzinfo else 'timestamp'})"
        if hasattr(value, "isoformat"):
            return f"date '{value}'"
        return "null" if value is None else repr(value)

    def models(self, **models):
        for name, sql in models.items():
            self.write(f"models/{name}.sql", sql)

    def dbt(self, *arguments):
        return dbt_of(self.directory).invoke(arguments, target_path=self.directory / "target" / "partition_gate")

    def build(self, *arguments):
        assert self.dbt("run", *arguments).failures() == []

    def compare(self, *arguments):
        """Return the exit code, and each model's comparison."""
        done = self.cli("audit-incrementals", "--compare", "--json", *arguments)
        return done.exit_code, {model["name"]: model["comparison"] for model in done.json["models"]}


def incremental(sql, **config):
    settings = {"materialized": "incremental", "incremental_strategy": "delete+insert", "unique_key": "id", **config}
    arguments = ", ".join(f"{name}={value!r}" for name, value in settings.items() if value is not None)
    return f"{{{{ config({arguments}) }}}}\n{sql}"


def source(table):
    return f"{{{{ source('raw', '{table}') }}}}"


def newer(column, operator=">"):
    """Return the usual filter: a watermark on the column."""
    mark = f"(select max({column}) from {{{{ this }}}})"
    return f" {{% if is_incremental() %}} where {column} {operator} {mark} {{% endif %}} "
