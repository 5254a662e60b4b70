"""The demo's stories, run through the Dagster asset graph."""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Protocol

import dagster as dg

from partition_gate_dagster.demo import late_rows, orders, producer
from partition_gate_dagster.demo.definitions import MART, example_definitions
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Receipt
from partition_gate_dagster.evidence.verify import verify
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.ledger.partition_status import Partition, cells_on
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.drift import colours
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.loaded_project import LoadedProject, load_project
from partition_gate_dagster.orchestration.partitions import partition_key
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.open_tables import tables_of

_MOST_SHOWN = 3
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Narrator(Protocol):
    def chapter(self, title: str) -> None: ...
    def tell(self, text: str) -> None: ...
    def show(self, receipts: list[Receipt]) -> None: ...


@dataclass(frozen=True)
class Stage:
    """Runs the example's jobs, and shows what their evidence and Dagster say."""

    project: LoadedProject
    definitions: dg.Definitions
    instance: dg.DagsterInstance
    db: Database
    narrator: Narrator

    def gate(self, feed: str, tenants: list[str], day: date) -> None:
        """Run the feed's partitioned job for these tenants."""
        self.instance.add_dynamic_partitions(self._gated(feed).tenants_name, tenants)
        tags = {
            "dagster/asset_partition_range_start": partition_key(Partition(tenants[0], day)),
            "dagster/asset_partition_range_end": partition_key(Partition(tenants[-1], day)),
        }
        self._execute(self.definitions.resolve_job_def(f"{feed}_gate"), tags=tags)
        self._show_outcome(feed, Partition(tenants[0], day))

    def judge(self, feed: str, one_of_them: Partition) -> None:
        """Judge all the feed's open batches."""
        self._execute(self.definitions.resolve_job_def(f"{feed}_judge"))
        self._show_outcome(feed, one_of_them)

    def build_mart(self, feed: str) -> None:
        """Run what the feed's sensor for models asks for, as Dagster's daemon would."""
        context = dg.build_sensor_context(instance=self.instance, definitions=self.definitions)
        for request in self.definitions.resolve_sensor_def(f"{feed}_models").evaluate_tick(context).run_requests or ():
            job = self.definitions.resolve_job_def(str(request.job_name))
            # dagster-dbt prints dbt's log.
            with redirect_stdout(io.StringIO()):
                self._execute(job, tags=request.tags, asset_selection=request.asset_selection)
        self._tell_colours(self._gated(feed), dg.AssetKey(MART))

    def tell_published(self, feed: str) -> None:
        gated = self._gated(feed)
        self._tell_colours(gated, gated.published)
        rows = self.db.value("demo/count_rows", holdings=tables_of(self.db, gated.feed).published.holdings())
        self.narrator.tell(f"{gated.feed.published.label} holds {counted(rows, 'row')}.")

    def _gated(self, feed: str) -> GatedFeed:
        return GatedFeed(self.project, self.project.feed(feed))

    def _execute(self, job: dg.JobDefinition, tags: Mapping[str, str] | None = None, **options: Any) -> None:
        by_demo = {**(tags or {}), "user": "partition-gate demo"}
        job.execute_in_process(_QUIET, instance=self.instance, tags=by_demo, raise_on_error=False, **options)

    def _show_outcome(self, feed: str, judged: Partition) -> None:
        gated, narrator = self._gated(feed), self.narrator
        cell = cells_on(self.db, feed, [judged.business_date]).get(judged)
        if cell is None or not cell.listed("evidence"):
            raise GateError(f"The run on {feed} reached no decision. `partition-gate demo ui` shows its log.")
        receipts = verify(cell.listed("evidence")).batches
        if len(receipts) > _MOST_SHOWN:
            refused = sum(not receipt.final_decision.lets_out for receipt in receipts)
            gaps = sum(finding.verdict == "completeness" for receipt in receipts for finding in receipt.findings)
            narrator.chapter(
                f"{len(receipts) - refused} days published, {refused} refused for {gaps} gaps. The last {_MOST_SHOWN}:"
            )
        narrator.show(receipts[-_MOST_SHOWN:])
        self._tell_colours(gated, gated.source)
        self.tell_published(feed)

    def _tell_colours(self, gated: GatedFeed, asset: dg.AssetKey) -> None:
        keys = colours(self.instance, gated, asset)
        self.narrator.tell(
            f"In Dagster, {asset.to_user_string()} has {len(keys['green']):,} green and {len(keys['red']):,} red."
        )


@contextmanager
def _stage(project: Project, narrator: Narrator) -> Iterator[Stage]:
    loaded = load_project(project.directory)
    with connect(project) as db, dg.DagsterInstance.get() as instance:
        internals.pool_connections(instance)
        yield Stage(loaded, example_definitions(loaded), instance, db, narrator)


def play(project: Project, narrator: Narrator) -> None:
    """Play the stories on an empty warehouse."""
    with _stage(project, narrator) as stage:
        _missing_tenant(stage)
        producer.load_weather(stage.db)
        _weather(stage, "2. A year of real data")
        orders.play(stage)
        # The shipment models are in the asset graph too, and can be built only once their source exists.
        late_rows.load_every_event(stage.db, late_rows.Outage())


def play_the_weather(project: Project, narrator: Narrator, load: Callable[[Database, Feed], None]) -> None:
    with _stage(project, narrator) as stage:
        load(stage.db, stage.project.feed("weather"))
        _weather(stage, "A year of real data")


def _missing_tenant(stage: Stage) -> None:
    project, db, narrator = stage.project.open(), stage.db, stage.narrator
    feed, tenants, day = "source_events", list(producer.ROW_COUNTS), date(2026, 9, 22)
    narrator.chapter("1. A tenant that never arrived")
    db.execute("demo/create_tenant_tables")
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
