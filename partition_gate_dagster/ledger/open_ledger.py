"""Opens a project's ledger. None of this needs dbt."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.faults import Fault, open_faults
from partition_gate_dagster.ledger.migrate import ledger_exists, migrate
from partition_gate_dagster.project.project import Project, choose_feed
from partition_gate_dagster.project.settings import Settings


@dataclass(frozen=True)
class RecordedFeed:
    """A feed as its last gate run saw it. One that a fault has always stopped has no table, and default settings."""

    name: str
    published_relation: str | None
    settings: dict[str, Any]
    fault: Fault | None = None
    is_removed: bool = False

    @property
    def owners(self) -> dict[str, list[str]]:
        """A fault may have kept newer settings from being recorded."""
        owners: dict[str, list[str]] = (self.fault and self.fault.owners) or self.settings["owners"]
        return owners


def connect(project: Project) -> Database:
    """Connect, creating or migrating the ledger if need be."""
    db = Database(project.profile)
    try:
        migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def recorded_feeds(db: Database) -> dict[str, RecordedFeed]:
    if not ledger_exists(db):
        return {}
    migrate(db)
    faults = open_faults(db)
    defaults = Settings.model_validate({"publish_as": "unknown"}).as_json() if faults else {}
    feeds = {name: RecordedFeed(name, None, defaults, fault) for name, fault in faults.items()}
    for row in db.rows("select * from {{ ledger }}.feed order by feed"):
        name, fault = row["feed"], faults.get(row["feed"])
        is_removed = row["is_removed"] and not fault
        feeds[name] = RecordedFeed(name, row["published_relation"], row["settings"], fault, is_removed)
    return dict(sorted(feeds.items()))


@contextmanager
def reading_feeds(project: Project, names: Sequence[str]) -> Iterator[tuple[Database, list[RecordedFeed]]]:
    """Open the ledger for the named feeds, or for all of them."""
    with Database(project.profile) as db:
        feeds = recorded_feeds(db)
        if not feeds:
            raise UsageError(f"The gate has not run in {db.profile.address} yet. Start with `partition-gate run`.")
        yield db, [feeds[choose_feed(name, feeds)] for name in names or feeds]


@contextmanager
def reading(project: Project, name: str | None) -> Iterator[tuple[Database, RecordedFeed]]:
    """Open the ledger for the history of one feed."""
    with reading_feeds(project, ()) as (db, listed):
        feeds = {feed.name: feed for feed in listed}
        feed = feeds[choose_feed(name, feeds)]
        if feed.fault and feed.published_relation is None:
            raise UsageError(f"Feed `{feed.name}` has never been judged. {feed.fault.error}")
        yield db, feed
