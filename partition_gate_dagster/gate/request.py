"""What a caller asks of the gate."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.evidence.records import Adoption, Command

Progress = Callable[[str], None]


def silent(_: str) -> None:
    """Report no progress."""


@dataclass(frozen=True)
class Request:
    """With no batches and no dates, `run` takes every open batch."""

    command: Command = "run"
    batch_ids: tuple[str, ...] = ()
    dates: tuple[date, date] | None = None
    revision: str | None = None
    audit_only: bool = False
    # Started by a sensor or a schedule: a partition that is not yet due is waiting, not held.
    automatic: bool = False
    # For `sweep`: how far back to look.
    days: int | None = None
    adoption: Adoption | None = None

    def __post_init__(self) -> None:
        if self.dates and self.dates[0] > self.dates[1]:
            raise UsageError(f"--from {self.dates[0]} is after --to {self.dates[1]}.")
        if (self.command == "adopt") != (self.adoption is not None):
            raise ValueError("An adoption goes with the command `adopt`, and with no other")
