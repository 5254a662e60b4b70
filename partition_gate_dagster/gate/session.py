"""The lock under which a feed's ledger is written."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from partition_gate_dagster.gate.registration import register
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock, feed_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.interface import FeedTables
from partition_gate_dagster.warehouses.open_tables import tables_of


@dataclass(frozen=True)
class Session:
    """`db` both holds each feed's lock and does the writing, so a gate that loses its lock cannot write."""

    project: Project
    db: Database
    feeds: list[FeedTables]
    progress: Progress
    # What a person should be told, whatever is decided.
    notices: list[str]

    def notify(self, notices: list[str]) -> None:
        for notice in notices:
            self.progress(notice)
            self.notices.append(notice)


@contextmanager
def open_session(project: Project, feeds: Sequence[Feed], progress: Progress = silent) -> Iterator[Session]:
    """Everything that writes a feed's ledger does so inside one of these."""
    for feed in feeds:
        project.require_gated(feed)
    with connect(project) as db, ExitStack() as locks:
        # Every gate takes them in one order, so no two can wait for each other.
        for name in sorted(feed.name for feed in feeds):
            waiting = partial(progress, f"Waiting for another gate on {name}")
            locks.enter_context(advisory_lock(db, feed_lock(name), waiting))
        session = Session(project, db, [tables_of(db, feed) for feed in feeds], progress, [])
        for tables in session.feeds:
            session.notify(tables.published.finish_pending())
            session.notify(register(db, tables))
        try:
            yield session
        finally:
            for tables in session.feeds:
                session.notify(tables.published.leave())


@contextmanager
def feed_session(project: Project, feed: Feed, progress: Progress = silent) -> Iterator[Database]:
    with open_session(project, [feed], progress) as session:
        yield session.db
