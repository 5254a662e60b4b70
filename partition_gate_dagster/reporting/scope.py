"""The part of a feed that a view shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed, recorded_feeds
from partition_gate_dagster.project.project import Project, choose_feed


@dataclass(frozen=True)
class Scope:
    tenants: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise UsageError(f"--from {self.first} is after --to {self.last}.")

    @property
    def narrows(self) -> bool:
        return bool(self.tenants or self.first or self.last)

    @property
    def is_one_partition(self) -> bool:
        return len(self.tenants) == 1 and self.first is not None and self.first == self.last


EVERYTHING = Scope()


@contextmanager
def one_moment(db: Database) -> Iterator[None]:
    """Make the queries of one view agree with each other, even while a gate is writing."""
    with db.transaction():
        db.execute("reporting/begin_reading")
        yield


@contextmanager
def reading_feeds(project: Project, feed: str | None) -> Iterator[tuple[Database, list[RecordedFeed]]]:
    """Open the ledger for the named feed, or for all of them."""
    with Database(project.profile) as db:
        feeds = recorded_feeds(db)
        if not feeds:
            raise UsageError(f"The gate has not run in {db.profile.address} yet. Start with `partition-gate run`.")
        yield db, list(feeds.values()) if feed is None else [feeds[choose_feed(feed, feeds)]]
