"""Runs the example's Dagster jobs for the demo's stories, and shows the results."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import date
from typing import Any, Protocol

import dagster as dg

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
        holdings = tables_of(self.db, gated.feed).published.holdings()
        rows = self.db.value("select coalesce(sum(row_count), 0)::bigint from ({{ rows }}) as held", rows=holdings)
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
            count = sum(finding.verdict == "completeness" for receipt in receipts for finding in receipt.findings)
            passed, gaps = len(receipts) - refused, counted(count, "gap")
            narrator.chapter(f"{passed} days published, {refused} refused for {gaps}. The last {_MOST_SHOWN}:")
        narrator.show(receipts[-_MOST_SHOWN:])
        self._tell_colours(gated, gated.source)
        self.tell_published(feed)

    def _tell_colours(self, gated: GatedFeed, asset: dg.AssetKey) -> None:
        keys = colours(self.instance, gated, asset)
        self.narrator.tell(
            f"In Dagster, {asset.to_user_string()} has {len(keys['green']):,} green and {len(keys['red']):,} red."
        )


@contextmanager
def open_stage(project: Project, narrator: Narrator) -> Iterator[Stage]:
    loaded = load_project(project.directory)
    with connect(project) as db, dg.DagsterInstance.get() as instance:
        internals.pool_connections(instance)
        yield Stage(loaded, example_definitions(loaded), instance, db, narrator)
