"""The ledger as gauges, in Prometheus's text format. No label holds a tenant or a batch, so the series are few."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.incidents import incidents
from partition_gate_dagster.reporting.partitions import read_grid
from partition_gate_dagster.reporting.scope import Scope

GAUGES = {
    "fault": "1 if something keeps the feed from being judged, so that its other gauges may be out of date.",
    "partitions": "Partitions, by state.",
    "incidents": "Batches that someone must act on, by decision.",
    "open_findings": "Findings that nothing accepts, by reason.",
    "overdue_findings": "Open findings whose deadline has passed, or that have none.",
    "active_waivers": "Waivers in force.",
    "next_waiver_expiry_timestamp_seconds": "When the first waiver in force expires.",
    "last_run_timestamp_seconds": "When the gate last looked at the feed.",
    "last_publication_timestamp_seconds": "When the gate last published, or confirmed what it had published.",
}


def exposition(db: Database, feeds: Sequence[RecordedFeed], scope: Scope) -> str:
    gauges = {name: Metric(f"partition_gate_{name}", meaning, "gauge") for name, meaning in GAUGES.items()}
    # A removed feed never runs again, so its gauges would set off alerts for ever.
    for feed in (feed for feed in feeds if not feed.is_removed):
        for name, labels, value in _measure(db, feed, scope):
            gauges[name].add_sample(gauges[name].name, {"feed": feed.name, **labels}, value)
    return generate_latest(_Measured(list(gauges.values()))).decode()


@dataclass(frozen=True)
class _Measured:
    gauges: list[Metric]

    def collect(self) -> list[Metric]:
        return self.gauges


def _measure(db: Database, feed: RecordedFeed, scope: Scope) -> Iterator[tuple[str, dict[str, str], int]]:
    yield "fault", {}, int(feed.fault is not None)
    for state, count in read_grid(db, feed.name, scope).states.items():
        yield "partitions", {"state": state}, count
    decisions = Counter(incident.decision for incident in incidents(db, feed, scope))
    for decision in Decision:
        if not decision.lets_out:
            yield "incidents", {"decision": decision}, decisions[decision]
    reasons = db.rows("reporting/count_findings.sql", feed=feed, scope=scope)
    for row in reasons:
        yield "open_findings", {"reason": row["reason"]}, row["findings"]
    yield "overdue_findings", {}, sum(row["overdue"] for row in reasons)
    waivers = db.rows("reporting/active_waivers.sql", feed=feed.name, scope=scope)
    yield "active_waivers", {}, len(waivers)
    [activity] = db.rows("reporting/activity.sql", feed=feed.name)
    moments = {
        "next_waiver_expiry": waivers[0]["expires_at"] if waivers else None,
        "last_run": activity["last_run_at"],
        "last_publication": activity["last_published_at"],
    }
    for name, moment in moments.items():
        if moment:
            yield f"{name}_timestamp_seconds", {}, int(moment.timestamp())
