"""A write to the ledger that can be stored, and made later by another process."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from partition_gate_dagster.ledger.database import Database


class Statement(NamedTuple):
    """The name of a SQL file, and its values, which must be plain JSON.

    A pending intent stores these. To rename the file or one of its values, migrate `intent.plan` too.
    """

    name: str
    values: dict[str, Any]


def execute_all(db: Database, statements: Iterable[Statement]) -> None:
    for name, values in statements:
        db.execute(name, **values)
