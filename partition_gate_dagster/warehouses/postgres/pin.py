"""One snapshot, which a connection of its own holds and others enter."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.locks import lease
from partition_gate_dagster.templates import Sql

_WAIT_FOR_READERS = (
    "select pg_advisory_lock(hashtextextended({{ snapshot }}, 0)), "
    "pg_advisory_unlock(hashtextextended({{ snapshot }}, 0))"
)


@contextmanager
def exported_snapshot(db: Database, relations: Sequence[Sql]) -> Iterator[str]:
    """Give the name of a snapshot, and keep the relations from being truncated or swapped until the block ends.

    A loader that wants to truncate waits for the holder, and a reader of the pin would then queue behind the loader
    for ever. So each reader takes an advisory lock while it locks the tables, and the holder keeps asking for that
    lock. PostgreSQL then sees the cycle, and ends it by letting the reader go first. Nobody is aborted.
    Asking is also the holder's heartbeat: a frozen gate loses its pin as it loses its lock.
    """
    with Database(db.profile) as holder:
        holder.execute("ledger/start_lease.sql", milliseconds=int(lease().total_seconds() * 1000))
        holder.begin_snapshot(relations)
        snapshot: str = holder.value("set local lock_timeout = 0; select pg_export_snapshot()")
        released = threading.Event()

        def beat() -> None:
            with suppress(WarehouseError):
                while not released.wait(min(lease().total_seconds() / 10, 0.5)):
                    holder.execute(_WAIT_FOR_READERS, snapshot=snapshot)

        heart = threading.Thread(target=beat, name="partition-gate-pin", daemon=True)
        heart.start()
        try:
            yield snapshot
        finally:
            released.set()
            heart.join(0.1)
            while heart.is_alive():
                holder.cancel()
                heart.join(0.1)
