"""Compares a raw table with a model by key, and says whether an event-time watermark explains what is missing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from psycopg2 import errorcodes

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.late_rows.comparison import Comparison, Pair
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.text import counted

SAMPLES = 10
_PERCENTILES = ("min", "p50", "p90", "p99", "max")
_USERS_FAULTS = (errorcodes.CLASS_DATA_EXCEPTION, errorcodes.CLASS_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)


@dataclass(frozen=True)
class DateCount:
    """Repeated deliveries of a key count once in `raw_rows` and `missing_rows`."""

    date: str | None
    raw_rows: int
    model_rows: int
    missing_rows: int


@dataclass(frozen=True)
class Surplus:
    """What the model should not hold: rows whose key the raw table lacks, and each row of a key after its first."""

    extra_rows: int
    duplicate_rows: int
    sample_extra_keys: list[list[str | None]]
    sample_duplicate_keys: list[list[str | None]]


@dataclass(frozen=True)
class Reconciliation:
    raw: str
    model: str
    key: list[str]
    missing_rows: int
    by_date: list[DateCount]
    sample_keys: list[list[str | None]]
    event_time: list[str | None]
    load_time: list[str | None]
    lateness_seconds: dict[str, float]
    # Missing rows that arrived when the model already held an event as late or later.
    behind_watermark: int
    # Other missing rows, loaded after everything that the model holds.
    after_last_run: int
    null_keys: int
    # None unless the comparison goes both ways.
    surplus: Surplus | None = None

    @property
    def has_surplus(self) -> bool:
        return bool(self.surplus and (self.surplus.extra_rows or self.surplus.duplicate_rows))

    @property
    def unexplained(self) -> int:
        return self.missing_rows - self.behind_watermark - self.after_last_run

    @property
    def fits_event_time_watermark(self) -> bool:
        return self.behind_watermark > 0 and not self.unexplained

    @property
    def exit_code(self) -> int:
        return 20 if self.missing_rows or self.has_surplus else 0

    @property
    def diagnosis(self) -> str:
        if not self.missing_rows:
            return f"{self.model} holds every key of {self.raw}."
        behind = (
            f"{self.behind_watermark:,} of {counted(self.missing_rows, 'missing row')} arrived when the model "
            "already held an event as late or later"
        )
        if self.fits_event_time_watermark:
            sentences = [f"The loss fits an event-time watermark: {behind}."]
        elif self.behind_watermark:
            sentences = [f"The loss does not fit an event-time watermark alone: only {behind}."]
        else:
            sentences = ["The loss does not fit an event-time watermark: no missing row arrived behind a later event."]
        if self.after_last_run:
            sentences.append(
                f"{counted(self.after_last_run, 'row')} came after the model's newest, and may only await its next run."
            )
        if self.unexplained:
            sentences.append(
                f"For {counted(self.unexplained, 'row')}, look for a filter or a join in the model, a delete, "
                "or a load that committed behind a load-time watermark."
            )
        if self.null_keys:
            sentences.append("Rows with a NULL in the key are among them; those with equal keys count as one.")
        return " ".join(sentences)

    def document(self) -> dict[str, Any]:
        fields = asdict(self)
        surplus = fields.pop("surplus") or {}
        return {
            **fields,
            **surplus,
            "fits_event_time_watermark": self.fits_event_time_watermark,
            "diagnosis": self.diagnosis,
        }


def reconcile(db: Database, comparison: Comparison, keys_to: Path | None = None) -> Reconciliation:
    """Only reads. With `keys_to`, also write every missing key there as CSV, from the same snapshot."""
    db.profile.require_postgres("`reconcile`")
    pair = Pair(db, comparison)
    with _blaming_the_arguments(pair), db.snapshot([pair.raw.sql, pair.model.sql], comparison.timezone):
        db.execute("late_rows/reconciling_settings")
        if keys_to:
            _export(db, pair, keys_to)
        (row,) = db.rows("late_rows/reconcile", pair=pair, samples=SAMPLES)
        by_date = _with_raw_rows(db, pair, row.pop("by_date"), row.pop("span"))
        if comparison.both_ways:
            row["surplus"] = Surplus(**db.rows("late_rows/surplus", pair=pair, samples=SAMPLES)[0])
    lateness = dict(zip(_PERCENTILES, row.pop("lateness") or (), strict=False))
    return Reconciliation(
        raw=pair.raw.label,
        model=pair.model.label,
        key=pair.key_names,
        by_date=by_date,
        lateness_seconds=lateness,
        **row,
    )


def _with_raw_rows(db: Database, pair: Pair, lacking: list[Row], span: list[str | None]) -> list[DateCount]:
    if not lacking:
        return []
    dates = [day["date"] for day in lacking if day["date"]]
    counts = db.rows("late_rows/count_raw_keys", pair=pair, dates=dates, span=span, undated=len(dates) < len(lacking))
    raw_rows = {count["date"]: count["raw_rows"] for count in counts}
    by_date = []
    for day in lacking:
        missing: int = day["missing_rows"]
        # The second read can lack a date, as where no snapshot holds a foreign table still.
        raw = raw_rows.get(day["date"], missing)
        # A model that keeps no event time has no dates but those of the raw keys that it holds.
        held = day["model_rows"] if pair.model_event_time else raw - missing
        by_date.append(DateCount(day["date"], raw, held, missing))
    return by_date


def _export(db: Database, pair: Pair, path: Path) -> None:
    try:
        # An earlier file stays as it is until the query has succeeded.
        with tempfile.TemporaryFile() as keys:
            db.copy("late_rows/export_missing", keys, pair=pair)
            keys.seek(0)
            with path.open("wb") as stream:
                shutil.copyfileobj(keys, stream)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _blaming_the_arguments(pair: Pair) -> Iterator[None]:
    try:
        yield
    except WarehouseError as error:
        if (error.code or "").startswith(_USERS_FAULTS):
            raise UsageError(f"Cannot compare {pair.raw.label} with {pair.model.label}. {error}") from None
        raise
