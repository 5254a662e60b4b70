"""The demo's year of weather, with its tables in Iceberg on a Trino cluster."""

import csv
import shutil
from pathlib import Path

import yaml

from partition_gate_dagster.demo import producer
from partition_gate_dagster.demo.local_trino import LocalTrino
from partition_gate_dagster.demo.workspace import Workspace, example_project
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.remote.scratch import Scratch
from partition_gate_dagster.warehouses.trino.cluster import Cluster

_TYPES = {
    "origin": "varchar",
    **dict.fromkeys(("year", "month", "day", "hour"), "integer"),
    **dict.fromkeys(("time_hour", "loaded_at"), "timestamp(6) with time zone"),
}


class TrinoWorkspace(Workspace):
    """Its PostgreSQL holds only the ledger and Dagster's storage."""

    @property
    def cluster(self) -> LocalTrino:
        return LocalTrino(self.directory / "trino", self._say)

    def stop(self) -> None:
        self.cluster.stop()
        super().stop()

    def _copy_example(self) -> None:
        models = self.project_dir / "models"
        shutil.copytree(example_project() / "models" / "weather", models, copy_function=shutil.copyfile)
        shutil.copyfile(example_project() / "dbt_project.yml", self.project_dir / "dbt_project.yml")
        shutil.copyfile(Path(__file__).with_name("trino_profiles.yml"), self.project_dir / "profiles.yml")
        sources = yaml.safe_load((models / "sources.yml").read_text())
        settings = sources["sources"][0]["tables"][0]["config"]["meta"]["partition_gate"]
        settings |= {"business_date": "cast(time_hour as date)", "ledger_target": "ledger"}
        (models / "sources.yml").write_text(yaml.safe_dump(sources, sort_keys=False))

    def _start_servers(self) -> dict[str, str]:
        self.cluster.start()
        return super()._start_servers() | self.cluster.environment()


def load_weather(db: Database, feed: Feed) -> None:
    cluster, table = Cluster(db), feed.landing.relation
    now = db.value("select now()::text")
    with producer.weather_file().open(newline="") as stream:
        header, *rows = csv.reader(stream)
    columns = [(name, Sql(_TYPES.get(name, "double"))) for name in [*header, "loaded_at"]]
    lines = (
        [*(None if value == "NA" else value for value in row[:-1]), row[-1].replace("T", " "), now] for row in rows
    )
    scratch = Scratch(cluster, feed, "loading", feed.landing)
    cluster.rows("create schema {{ schema | identifier }}", schema=feed.landing.schema)
    cluster.rows("create_table.sql", table=table, columns=columns)
    cluster.rows("insert_lines.sql", table=table, columns=columns, lines=scratch.listed(lines))
    scratch.drop_all()
