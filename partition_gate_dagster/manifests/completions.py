"""Writes completions: a producer's records that it has finished a partition."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.templates import Sql, render

# The revision of a manifest that states none.
UNVERSIONED = "unversioned"


@dataclass(frozen=True)
class Completion:
    tenant_id: str
    business_date: date
    batch_id: str | None = None
    manifest_revision: str | None = None
    declared_row_count: int | None = None
    producer_complete: bool = True
    # None is the database's clock.
    completed_at: datetime | None = None

    @property
    def key(self) -> tuple[Any, ...]:
        return self.batch_id, self.manifest_revision or UNVERSIONED, self.tenant_id, self.business_date


def record_completion(
    connection: Any,
    table: str,
    *,
    tenant: object,
    business_date: date | str,
    row_count: int | None = None,
    batch: object = None,
    revision: str | None = None,
    complete: bool = True,
) -> None:
    """Record that a partition is finished, in the caller's transaction: it commits with the rows, or not at all.

    `connection` is a psycopg or psycopg2 connection, and `table` the completions table as SQL names it.
    `row_count` is the producer's own count. `complete=False` takes back an earlier completion.
    """
    try:
        day = date.fromisoformat(str(business_date))
    except ValueError:
        raise UsageError(f"business_date must be a date such as 2026-09-22, not {business_date!r}.") from None
    if tenant is None:
        raise UsageError("A completion needs a tenant.")
    if row_count is not None and not str(row_count).isdecimal():
        raise UsageError(f"row_count must be a whole number, 0 or more, not {row_count!r}.")

    def first_column(name: str, /, **values: object) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(render(name, **values))
            return [next(iter(row.values() if isinstance(row, dict) else row)) for row in cursor.fetchall()]

    # PostgreSQL gives the name back quoted, so the caller's text never becomes SQL.
    (relation,) = first_column("select to_regclass({{ name }})::text as relation", name=table)
    if relation is None:
        raise UsageError(f"The completions table {table} does not exist.")
    columns = first_column("ledger/list_columns.sql", relation=relation)
    named, count = None if batch is None else str(batch), None if row_count is None else int(row_count)
    completion = Completion(str(tenant), day, named, revision, count, complete)
    record(first_column, Sql(relation), columns, [completion])


def record(run: Callable[..., list[Any]], table: Sql, columns: Collection[str], completions: list[Completion]) -> int:
    """Insert the completions that the table lacks, and return their number. `run` is like `Database.column`."""
    if missing := [name for name in ("tenant_id", "business_date", "completed_at") if name not in columns]:
        raise UsageError(f"{table} is not a completions table: it lacks the column {', '.join(missing)}.")
    for completion in completions:
        if completion.batch_id is None and "batch_id" in columns:
            raise UsageError(f"{table} has a batch_id, so a completion must name its batch.")
        if completion.declared_row_count is None and completion.producer_complete and "declared_row_count" in columns:
            raise UsageError(f"{table} has a declared_row_count, so a completion must give its number of rows.")
        if not completion.producer_complete and "producer_complete" not in columns:
            raise UsageError(f"{table} has no producer_complete, so it cannot say that a partition is unfinished.")
    rows = [vars(one) | {"manifest_revision": one.manifest_revision or UNVERSIONED} for one in completions]
    stated = [name for name in Completion.__dataclass_fields__ if name in columns]
    return int(run("manifests/insert_completions.sql", table=table, columns=stated, completions=rows)[0])
