"""Advisory locks that a dead or frozen process cannot keep."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, WarehouseError

_LEASE_VARIABLE = "PARTITION_GATE_LEASE_SECONDS"


def lease() -> timedelta:
    """Return how long PostgreSQL lets a silent gate keep its locks."""
    seconds = os.environ.get(_LEASE_VARIABLE, "60")
    if not seconds.isdecimal() or not 1 <= int(seconds) <= 86400:
        raise UsageError(f"{_LEASE_VARIABLE} must be a whole number from 1 to 86400, not {seconds!r}.")
    return timedelta(seconds=int(seconds))


@contextmanager
def advisory_lock(db: Database, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a session lock, after waiting for it as long as it takes.

    The server ends a session that is idle for a whole lease, and a thread keeps ours active. A frozen process that
    resumes after that has lost its connection along with its lock, so it can write nothing.
    """
    key, try_lock = _key(db, name), "select pg_try_advisory_lock(hashtextextended({{ key }}, 0))"
    if not db.value(try_lock, key=key):
        on_wait()
        # Polling holds no snapshot while it waits, so it never keeps vacuum back.
        while not db.value(try_lock, key=key):
            time.sleep(0.1)
    before = db.value("ledger/start_lease.sql", milliseconds=int(lease().total_seconds() * 1000))
    released = threading.Event()

    def beat() -> None:
        while not released.wait(lease().total_seconds() / 10):
            db.keep_alive()

    heart = threading.Thread(target=beat, name="partition-gate-heartbeat", daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join()
        with suppress(WarehouseError):
            db.execute("ledger/unlock.sql", key=key, idle_session_timeout=before)


def try_to_share(db: Database, name: str) -> bool:
    """Keep others from taking the lock until the transaction ends. Return False if someone has it already."""
    return bool(db.value("select pg_try_advisory_xact_lock_shared(hashtextextended({{ key }}, 0))", key=_key(db, name)))


def feed_lock(feed: str) -> str:
    """Name the lock that a command holds while it judges or changes a feed."""
    return f"feed {feed}"


def _key(db: Database, name: str) -> str:
    return f"{db.profile.ledger_schema}:{name}"
