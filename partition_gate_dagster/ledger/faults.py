"""Faults: what keeps a feed from being judged at all, such as a dropped table or a typo in its settings."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.project import Project


@dataclass(frozen=True)
class Fault:
    fault_id: int
    feed: str
    # The newest error, which says what to do.
    error: str
    # As the project named them then. None if they could not be read.
    owners: dict[str, list[str]] | None
    since: datetime


def open_faults(db: Database) -> dict[str, Fault]:
    """Return the fault of each feed that has one."""
    rows = db.rows("select fault_id, feed, error, owners, since from {{ ledger }}.fault where ended_at is null")
    return {row["feed"]: Fault(**row) for row in rows}


def end_faults(db: Database, project: Project, judged: Collection[str]) -> None:
    """End the faults of the feeds that have just been judged. Mark as removed those that the project no longer has."""
    db.execute("ledger/end_faults.sql", project=project.name, judged=list(judged), declared=list(project.declared))
