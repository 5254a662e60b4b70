"""The demo's stories, run through the Dagster asset graph."""

import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

from partition_gate_dagster.demo import late_rows, orders, producer, sales
from partition_gate_dagster.demo.stage import Narrator, Stage, open_stage
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project


def play(project: Project, narrator: Narrator) -> None:
    """Play the stories on an empty warehouse."""
    with open_stage(project, narrator) as stage:
        _missing_tenant(stage)
        producer.load_weather(stage.db)
        _weather(stage, "2. A year of real data")
        orders.play(stage)
        sales.play(stage)
        # The shipment models are in the asset graph too, and can be built only once their source exists.
        late_rows.load_every_event(stage.db, late_rows.Outage())


def play_the_weather(project: Project, narrator: Narrator, load: Callable[[Database, Feed], None]) -> None:
    with open_stage(project, narrator) as stage:
        load(stage.db, stage.project.feed("weather"))
        _weather(stage, "A year of real data")


def _missing_tenant(stage: Stage) -> None:
    project, db, narrator = stage.project.open(), stage.db, stage.narrator
    feed, tenants, day = "source_events", list(producer.ROW_COUNTS), date(2026, 9, 22)
    narrator.chapter("1. A tenant that never arrived")
    db.execute("demo/create_tenant_tables.sql")
    producer.send_batch(db, "2026-09-23", day, forgetting="tenant_c")
    narrator.tell("Batch 2026-09-23 declares four tenants. tenant_a and tenant_b deliver 2 rows each, tenant_zero is")
    narrator.tell("confirmed empty, and tenant_c, which owes 2, sends nothing. dbt's own checks find nothing wrong:")
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        for command in (["source", "freshness"], ["test"]):
            arguments = [*command, "--select", "source:landing.source_events", "--indirect-selection=cautious"]
            done = project.dbt.invoke(arguments, target_path=Path(target), graph=project.take_graph())
            # dbt's threads finish in any order.
            for result in sorted(done.results, key=lambda result: result.node.name):
                narrator.tell(f"  {result.status}  dbt {' '.join(command)}: {result.node.name}")
    narrator.chapter("The gate, run in Dagster:")
    stage.gate(feed, tenants, day)

    narrator.chapter("tenant_c delivers, and the gate is run for that one key:")
    producer.deliver(db, "2026-09-23", "tenant_c", day)
    stage.gate(feed, ["tenant_c"], day)
    narrator.chapter("The mart is rebuilt for the partitions that were published:")
    stage.build_mart(feed)

    narrator.chapter("The next day tenant_b is forgotten. This batch is left for you to recover:")
    next_day = date(2026, 9, 23)
    producer.send_batch(db, "2026-09-24", next_day, forgetting="tenant_b")
    stage.gate(feed, tenants, next_day)


def _weather(stage: Stage, title: str) -> None:
    narrator = stage.narrator
    narrator.chapter(title)
    narrator.tell("Hourly weather at three New York airports in 2013 (nycflights13, CC0), against a manifest made from")
    narrator.tell("the calendar: one row for each local hour. 365 batches are judged in one run.")
    stage.judge("weather", Partition("JFK", date(2013, 1, 1)))
