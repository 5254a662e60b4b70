"""What keeps a feed from being judged, in the words that the terminal, the report and the alerts share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from partition_gate_dagster.durations import parse_duration
from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.faults import Fault
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.advice import Step
from partition_gate_dagster.reporting.troubles import who_must_act_in

FAULT_OWNER = "platform"
AFTER_A_FAULT = Step("Remove the cause, then:", ["run"])


class Stoppage(NamedTuple):
    headline: str
    cause: str


def headline(fault: Fault) -> str:
    return _not_judged_since(fault.since)


def who_must_mend(feeds: Sequence[RecordedFeed]) -> str:
    return who_must_act_in(feeds, Decision.UNKNOWN)


def by_cause(causes: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Turn pairs of a feed's name and a cause into the feeds of each cause."""
    feeds = defaultdict(list)
    for feed, cause in causes:
        feeds[cause].append(feed)
    return feeds


def stoppage(db: Database, feed: RecordedFeed, last_run_at: datetime | None) -> Stoppage | None:
    """Say why the feed is not being judged: it has a fault, or no run has looked at it within its `due_every`.

    A gate that is never started, or cannot reach the ledger, records no fault. Only the time since its last run shows.
    """
    if feed.fault:
        return Stoppage(headline(feed.fault), feed.fault.error)
    if last_run_at and not feed.is_removed and (due_every := feed.settings["due_every"]):
        settings = {"due_every": parse_duration(due_every), "days_off": feed.settings.get("days_off", [])}
        if db.value("select {% include 'ledger/manifest_is_overdue.sql' %}", newest=last_run_at, settings=settings):
            cause = f"A batch is due every {due_every}, and the gate has not run in that time. Check its schedule."
            return Stoppage(_not_judged_since(last_run_at), cause)
    return None


def _not_judged_since(moment: datetime) -> str:
    return f"Not judged since {moment:%Y-%m-%d %H:%M} UTC. What is shown of this feed may be out of date."
