"""Compares a raw table with a model by key, on whichever warehouse the target names. It only reads."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Protocol

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.late_rows.any_adapter.reconciler import AdapterReconciler
from partition_gate_dagster.late_rows.comparison import Comparison, Pair
from partition_gate_dagster.late_rows.postgres.reconciler import PostgresReconciler
from partition_gate_dagster.late_rows.reconciliation import Reconciliation
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.dbt import Dbt
from partition_gate_dagster.project.dbt_adapter import open_adapter
from partition_gate_dagster.project.profile import read_output, read_profile


class Reconciler(Protocol):
    @property
    def pair(self) -> Pair: ...

    def reconcile(self, keys: IO[bytes] | None) -> Reconciliation:
        """With `keys`, also write every missing key there as CSV."""

    def repair_lock(self, on_wait: Callable[[], None]) -> AbstractContextManager[None]:
        """Keep other repairs of the model waiting, where the warehouse has locks."""

    def session_timezone(self) -> str:
        """Return the zone that dbt must be given to compute rows as the user's own runs do."""


@contextmanager
def open_reconciler(dbt: Dbt, comparison: Comparison) -> Iterator[Reconciler]:
    target = dbt.profile
    if read_output(target)[0].get("type") != "postgres":
        with open_adapter(dbt) as adapter:
            yield AdapterReconciler(adapter, comparison)
        return
    with Database(read_profile(dbt.project_dir, target.target, target.directory, target.name)) as db:
        yield PostgresReconciler(db, comparison)


def reconcile(dbt: Dbt, comparison: Comparison, keys_to: Path | None = None) -> Reconciliation:
    with open_reconciler(dbt, comparison) as reconciler:
        return reconcile_with(reconciler, keys_to)


def reconcile_with(reconciler: Reconciler, keys_to: Path | None = None) -> Reconciliation:
    if not keys_to:
        return reconciler.reconcile(None)
    try:
        # An earlier file stays as it is until the queries have succeeded.
        with tempfile.TemporaryFile() as keys:
            result = reconciler.reconcile(keys)
            keys.seek(0)
            with keys_to.open("wb") as stream:
                shutil.copyfileobj(keys, stream)
    except OSError as error:
        raise UsageError(f"Cannot write {keys_to}: {error.strerror}.") from None
    return result
