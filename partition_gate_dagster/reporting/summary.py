"""Several feeds at a glance: the first screen of `status`, and the first page of the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import faults, wording
from partition_gate_dagster.reporting.incidents import Incident, incidents
from partition_gate_dagster.reporting.partitions import read_grid
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.troubles import Action, Group, Trouble, by_shared_tenant, run_again
from partition_gate_dagster.text import counted

_NOT_JUDGED, _EMPTY, _REMOVED = "not judged", "empty", "removed"
_FAILING = [_NOT_JUDGED, *(decision.value for decision in Decision if not decision.lets_out), "held", "withdrawn"]
# A feed has the first of these states that applies to it.
_STATES = [*_FAILING, "waived", "waiting", "published", "adopted", "superseded", _EMPTY, _REMOVED]


@dataclass(frozen=True)
class FeedSummary:
    feed: RecordedFeed
    last_run_at: datetime | None
    stoppage: faults.Stoppage | None
    incidents: list[Incident]
    # The number of partitions in each state.
    states: dict[str, int]

    @property
    def state(self) -> str:
        if self.feed.is_removed:
            return _REMOVED
        if self.stoppage:
            return _NOT_JUDGED
        present = {one.decision.value for one in self.incidents} | {state for state, n in self.states.items() if n}
        return min(present, key=_STATES.index, default=_EMPTY)

    @property
    def is_failing(self) -> bool:
        return self.state in _FAILING

    @property
    def partitions(self) -> str:
        return ", ".join(f"{count:,} {state}" for state, count in self.states.items() if count)

    @property
    def why(self) -> str:
        """Name the commonest reason of the feed's incidents."""
        reasons = Counter(reason for incident in self.incidents for reason in incident.reasons)
        first = [reason for reason, _ in reasons.most_common(1)]
        return "".join(first) + (f" and {len(reasons) - 1} more" if len(reasons) > 1 else "")


@dataclass(frozen=True)
class Summary:
    # The worst first.
    feeds: list[FeedSummary]

    @property
    def failing(self) -> list[FeedSummary]:
        return [one for one in self.feeds if one.is_failing]

    @property
    def headline(self) -> str:
        stopped = sum(one.stoppage is not None for one in self.feeds)
        tally = {
            _NOT_JUDGED: stopped,
            "failing": len(self.failing) - stopped,
            "with nothing to act on": len(self.feeds) - len(self.failing),
        }
        return f"{counted(len(self.feeds), 'feed')}: " + ", ".join(f"{n:,} {how}" for how, n in tally.items() if n)

    @property
    def causes(self) -> list[str]:
        """Say why feeds are not judged, and why batches could not be."""
        stopped = [(one.feed.name, one.stoppage.cause) for one in self.feeds if one.stoppage]
        unknown = [(one.feed.name, why) for one in self.feeds for batch in one.incidents for why in batch.problems]
        feeds_of = faults.by_cause(dict.fromkeys([*stopped, *unknown]))
        return [f"{wording.feeds(names)}: {cause}" for cause, names in feeds_of.items()]

    @property
    def mending(self) -> Action | None:
        if not (stopped := [one.feed for one in self.feeds if one.stoppage]):
            return None
        names = [feed.name for feed in stopped]
        headline = f"{wording.feeds(names)} not judged: {faults.who_must_mend(stopped)} must act."
        return Action(headline, [run_again(faults.AFTER_A_FAULT.advice, names)])

    @property
    def groups(self) -> list[Group]:
        return by_shared_tenant(Trouble(one.feed, incident) for one in self.feeds for incident in one.incidents)


def summarize(db: Database, feeds: Sequence[RecordedFeed], scope: Scope) -> Summary:
    summaries = []
    for feed in feeds:
        last_run_at = db.rows("reporting/activity.sql", feed=feed.name)[0]["last_run_at"]
        stoppage, states = faults.stoppage(db, feed, last_run_at), read_grid(db, feed.name, scope).states
        to_act_on = [] if feed.is_removed else incidents(db, feed, scope)
        summaries.append(FeedSummary(feed, last_run_at, stoppage, to_act_on, states))
    return Summary(sorted(summaries, key=lambda one: (_STATES.index(one.state), -one.states["held"], one.feed.name)))
