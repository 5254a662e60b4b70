"""Opens a project's ledger. None of this needs dbt."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import ledger_exists, migrate
from partition_gate_dagster.project.project import Project, choose_feed


@dataclass(frozen=True)
class RecordedFeed:
    """A feed as its last gate run saw it."""

    name: str
    published_relation: str
    settings: dict[str, Any]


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
    rows = db.rows("ledger/list_feeds")
    return {row["feed"]: RecordedFeed(row["feed"], row["published_relation"], row["settings"]) for row in rows}


@contextmanager
def reading(project: Project, feed: str | None) -> Iterator[tuple[Database, RecordedFeed]]:
    with Database(project.profile) as db:
        feeds = recorded_feeds(db)
        if not feeds:
            raise UsageError(f"The gate has not run in {db.profile.address} yet. Start with `partition-gate run`.")
        yield db, feeds[choose_feed(feed, feeds)]
