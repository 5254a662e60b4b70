"""The demo of late rows: an outage, a filter that loses its backlog while dbt stays green, and the repair."""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol

from partition_gate_dagster.demo.workspace import Workspace
from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.incremental_audit.audit import audit_project
from partition_gate_dagster.incremental_audit.report import Report
from partition_gate_dagster.late_rows.comparison import Comparison
from partition_gate_dagster.late_rows.reconcile import reconcile
from partition_gate_dagster.late_rows.reconciliation import Reconciliation
from partition_gate_dagster.late_rows.repair import Repair, repair
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import identifier

STAGING = "stg_shipment_events"
COMPARISON = Comparison("freight.shipment_events", STAGING, ("event_id",), "event_timestamp", "_fivetran_synced")

MODELS = Path("models/shipments")
FAULTY_MODEL = Path(__file__).parent / "sql" / "late_rows" / f"{STAGING}.sql"
_BUILD = ("build", "--select", f"{STAGING}+", "--exclude", "holds_every_raw_event")


class Narrator(Protocol):
    def chapter(self, title: str) -> None: ...
    def tell(self, text: str, /) -> None: ...
    def show_audits(self, report: Report) -> None: ...
    def show_reconciliation(self, result: Reconciliation) -> None: ...
    def show_repair(self, done: Repair) -> None: ...


@dataclass(frozen=True)
class Outage:
    """A history of `days`, in which three days' events were held up and then delivered `days_ago`."""

    shipments_a_day: int = 500
    days: int = 60
    days_ago: int = 45
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def first_event_at(self) -> datetime:
        return self.now.replace(minute=0, second=0, microsecond=0) - timedelta(days=self.days)

    @property
    def ended_at(self) -> datetime:
        return self.now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=self.days_ago)

    @property
    def began_at(self) -> datetime:
        return self.ended_at - timedelta(days=3)

    @property
    def replayed_at(self) -> datetime:
        return self.ended_at + timedelta(hours=2)


def play(workspace: Workspace, narrator: Narrator) -> None:
    """Play the story. It replaces the shipment tables, and leaves the rest of the workspace as it is."""
    project, outage = workspace.start(), Outage()
    shipments = identifier(project.profile.schema, "fct_shipments")
    with Database(project.profile) as db, tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        faulty = faulty_copy(project, Path(scratch))
        narrator.chapter("1. An outage that nobody saw")
        narrator.tell(f"{STAGING} selects `event_timestamp > max(event_timestamp)`. {outage.days_ago} days ago, Kafka")
        narrator.tell("delivered three days of events late, after newer ones. dbt runs before the backlog, and since:")
        for line in lose_rows(db, faulty, outage):
            narrator.tell(f"  {line}")
        before = db.value("select count(*) from {{ shipments }} where is_delivered", shipments=shipments)
        narrator.tell(f"All green. fct_shipments has {before:,} delivery confirmations.")

        narrator.chapter("2. partition-gate reconcile")
        narrator.show_reconciliation(reconcile(project.dbt, COMPARISON))

        narrator.chapter("3. partition-gate audit-incrementals")
        narrator.show_audits(audit_project(faulty.directory))

        narrator.chapter("4. partition-gate reconcile --repair")
        narrator.tell(f"The model now selects with partition_gate.newly_loaded, as in {MODELS / FAULTY_MODEL.name}.")
        done = repair(project.dbt, COMPARISON)
        narrator.show_repair(done)
        if done.exit_code:
            raise GateError("The repair left rows missing.")
        after = db.value("select count(*) from {{ shipments }} where is_delivered", shipments=shipments)
        narrator.tell(f"Delivery confirmations: {before:,} before, {after:,} after; {after - before:,} were lost.")


def faulty_copy(project: Project, directory: Path) -> Project:
    """Copy the shipments example, with the staging model as it was before it was fixed."""
    if not (project.directory / MODELS).is_dir():
        raise UsageError(f"{project.directory} has no {MODELS}. Run `partition-gate demo reset`, and try again.")
    shutil.copytree(project.directory / MODELS, directory / MODELS, copy_function=shutil.copyfile)
    for name in ("dbt_project.yml", "profiles.yml", "packages.yml"):
        shutil.copyfile(project.directory / name, directory / name)
    shutil.copyfile(FAULTY_MODEL, directory / MODELS / FAULTY_MODEL.name)
    dbt_package.vendor(directory)
    return Project(directory)


def load_every_event(db: Database, outage: Outage) -> None:
    db.execute("demo/create_shipment_events.sql")
    for replayed in (False, True):
        db.execute("demo/load_shipment_events.sql", outage=outage, replayed=replayed)


def lose_rows(db: Database, faulty: Project, outage: Outage) -> list[str]:
    """Load the history and run dbt on each side of the backlog. Return what each dbt command said."""
    db.execute("demo/create_shipment_events.sql")
    db.execute("demo/load_shipment_events.sql", outage=outage, replayed=False)
    first = _dbt(faulty, "dbt build", *_BUILD, "--full-refresh")
    db.execute("demo/load_shipment_events.sql", outage=outage, replayed=True)
    return [first, _dbt(faulty, "dbt build", *_BUILD), _dbt(faulty, "dbt source freshness", "source", "freshness")]


def _dbt(project: Project, label: str, *arguments: str) -> str:
    done = project.dbt.invoke(arguments, target_path=project.directory / "target" / "demo", graph=project.take_graph())
    statuses = Counter(str(result.status) for result in done.results)
    said = f"{label}: " + ", ".join(f"{count} {status}" for status, count in statuses.items())
    if not done.success:
        raise GateError(f"{said}. {' '.join(done.failures())}")
    return said
