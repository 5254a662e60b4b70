"""What the audit can say of a model."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["safe", "unknown", "unsafe"]

# The worst first. Users name these to accept a finding.
VERDICTS: dict[str, Verdict] = {
    "NOT_LOAD_TIME": "unsafe",
    "WATERMARK_GAP": "unsafe",
    "PARTIAL_OVERWRITE": "unsafe",
    "ROWS_DOUBLED": "unsafe",
    "DELETED_ROWS_KEPT": "unsafe",
    "LOAD_TIME_UNDECLARED": "unknown",
    "NOT_PROVEN": "unknown",
    "SAFE_SHAPE": "safe",
    # A minor finding comes last, so that it is never a model's headline.
    "EMPTY_FIRST_BUILD": "unsafe",
}
# The audit's key in the `meta` of a model or a source. `partition_gate` there would declare a feed.
META_KEY = "audit_incrementals"
_COMPARE = "Ask the warehouse: partition-gate audit-incrementals --compare."


@dataclass(frozen=True)
class Finding:
    code: str
    reason: str
    fix: str | None = None
    # The reason that the model's `meta` gives for living with it.
    accepted: str | None = None

    @property
    def verdict(self) -> Verdict:
        return VERDICTS[self.code]

    @property
    def is_minor(self) -> bool:
        return self.code == "EMPTY_FIRST_BUILD"

    @property
    def is_major(self) -> bool:
        return self.verdict == "unsafe" and not self.is_minor

    @property
    def rank(self) -> int:
        return list(VERDICTS).index(self.code)


class NotProven(Exception):
    """The model does something that the audit cannot vouch for. The reason is a sentence that says what."""

    def __init__(self, reason: str, fix: str = _COMPARE) -> None:
        self.finding = Finding("NOT_PROVEN", reason, fix)
