"""The things that an alert can be about. Each concerns one feed."""

from dataclasses import dataclass

from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.ledger.faults import Fault
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.incidents import Incident
from partition_gate_dagster.reporting.take_backs import TakeBack


@dataclass(frozen=True)
class Held:
    feed: RecordedFeed
    incidents: list[Incident]


@dataclass(frozen=True)
class Resolved:
    feed: RecordedFeed
    # Each batch's newest judgement, if one still stands.
    batches: dict[str | None, Row | None]


@dataclass(frozen=True)
class TakenBack:
    feed: RecordedFeed
    taken: TakeBack


@dataclass(frozen=True)
class Stopped:
    feed: RecordedFeed
    fault: Fault


@dataclass(frozen=True)
class Ended:
    """A fault has ended, because its feed was judged or was removed from the project."""

    feed: str
    removed: bool


Topic = Held | Resolved | TakenBack | Stopped | Ended
