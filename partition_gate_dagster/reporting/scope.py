"""The part of a feed that a view shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database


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
        db.execute("reporting/begin_reading.sql")
        yield
