"""What a reconciliation found, and whether an event-time watermark explains it."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from partition_gate_dagster.text import counted

SAMPLES = 10
PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}


@dataclass(frozen=True)
class DateCount:
    """Repeated deliveries of a key count once in `raw_rows` and `missing_rows`."""

    date: str | None
    raw_rows: int
    model_rows: int
    missing_rows: int

    @classmethod
    def of(cls, date: str | None, raw_rows: int | None, model_rows: int | None, missing_rows: int) -> Self:
        """`model_rows` is None for a model that keeps no event time, whose dates are those of the raw keys it holds."""
        # The raw keys are counted in a later read, which can lack a date where no snapshot holds the table still.
        raw_rows = raw_rows or missing_rows
        return cls(date, raw_rows, raw_rows - missing_rows if model_rows is None else model_rows, missing_rows)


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
