"""How a model's table compares with its full rebuild."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from partition_gate_dagster.text import counted

Outcome = Literal["equal", "differs", "not_compared"]
KINDS = ("missing", "extra", "repeated", "changed")


@dataclass(frozen=True)
class Difference:
    rows: int = 0
    sample_keys: list[list[str | None]] = field(default_factory=list)


@dataclass(frozen=True)
class RebuildComparison:
    """`why_not` is set if the model was not compared, and `is_skipped` if its `meta` asked for that."""

    why_not: str | None = None
    is_skipped: bool = False
    # The `unique_key`, or the columns of the whole row.
    key: list[str] = field(default_factory=list)
    where: str | None = None
    load_time: str | None = None
    differences: dict[str, Difference] = field(default_factory=dict)
    # How many of the changed keys differ in each column.
    changed_columns: dict[str, int] = field(default_factory=dict)
    missing_columns: list[str] = field(default_factory=list)
    extra_columns: list[str] = field(default_factory=list)
    left_out_columns: list[str] = field(default_factory=list)
    # Loaded after the model's newest row, and selected by its next run.
    awaiting_rows: int = 0
    # Extra rows that the model's `meta` excuses.
    history_rows: int = 0

    @property
    def outcome(self) -> Outcome:
        if self.why_not:
            return "not_compared"
        return "differs" if self.differences or self.missing_columns or self.extra_columns else "equal"

    @property
    def reason(self) -> str:
        return self.why_not or " ".join([self._headline, *self._remarks()])

    def document(self) -> dict[str, Any]:
        fields = asdict(self)
        del fields["why_not"], fields["differences"]
        fields["skipped"] = fields.pop("is_skipped")
        for kind in KINDS:
            found = self.differences.get(kind, Difference())
            fields |= {f"{kind}_rows": found.rows, f"sample_{kind}_keys": found.sample_keys}
        return {"outcome": self.outcome, "reason": self.reason, **fields}

    @property
    def _headline(self) -> str:
        scope = f" where {self.where}" if self.where else ""
        if self.outcome == "equal":
            return f"It equals a full rebuild{scope}."
        parts = [counted(found.rows, f"{kind} row") for kind, found in self.differences.items()]
        parts += [f"the table lacks the column {name}" for name in self.missing_columns]
        parts += [f"a rebuild lacks the column {name}" for name in self.extra_columns]
        return f"It differs from a full rebuild{scope}: {', '.join(parts)}."

    def _remarks(self) -> list[str]:
        remarks = []
        if self.changed_columns:
            remarks.append(f"Values differ in {', '.join(self.changed_columns)}.")
        if self.left_out_columns:
            remarks.append(f"Left out: {', '.join(self.left_out_columns)}.")
        if self.awaiting_rows:
            rows = counted(self.awaiting_rows, "row")
            remarks.append(f"Not counted: {rows} loaded since the last run, which the next run will select.")
        if self.history_rows:
            remarks.append(f"Not counted: {counted(self.history_rows, 'row')} of history.")
        if self.differences and not self.load_time:
            remarks.append("No load time shows what arrived since the last run, so build it first and compare again.")
        elif "extra" in self.differences:
            remarks.append("If source rows were deleted since the last run, build it first and compare again.")
        return remarks
