"""Reads from the ledger what each destination has yet to hear, as pieces of news that each concern one feed."""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from partition_gate_dagster.alerts.destinations import Destination, by_name, route
from partition_gate_dagster.alerts.pending import Pending, Told, pending_alerts
from partition_gate_dagster.alerts.topics import Ended, Held, Resolved, Stopped, TakenBack, Topic
from partition_gate_dagster.gate.request import Progress
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import feed_lock, try_to_share
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.faults import FAULT_OWNER
from partition_gate_dagster.reporting.incidents import batches_in_question
from partition_gate_dagster.reporting.take_backs import recent_take_backs

# Long enough for `authorize` to finish. A gate run takes longer, and sends its own alerts when it ends.
_SECONDS_FOR_A_GATE = 1
# Older withdrawals and erasures are not sent, so that a new destination does not get years of them.
_TAKE_BACKS_WITHIN = timedelta(days=7)

Variables = Mapping[str, list[Destination]]


@dataclass(frozen=True)
class News:
    destination: Destination
    feed: str
    topic: Topic
    # The statement that records it as told, and that statement's rows.
    record: str
    rows: list[dict[str, object]]
    # Set if the destination has heard it before, so that it is sent only as a reminder.
    silent_for: timedelta | None = None

    @property
    def subject(self) -> str:
        """The same for two pieces that tell the same, however their words differ."""
        return hashlib.sha256(json.dumps(sorted(map(json.dumps, self.rows))).encode()).hexdigest()


def of_faults(db: Database, project: str, feeds: Sequence[RecordedFeed], variables: Variables) -> Iterator[News]:
    """A fault's end is told whichever feeds are given, because its feed may have left the project."""
    told = db.rows("alerts/faults_told.sql", project=project, feeds=[feed.name for feed in feeds])
    destinations = by_name(variables)
    for row in told:
        if row["ended_by"] and row["destination"] in destinations:
            ended = Ended(row["feed"], removed=row["ended_by"] == "removal")
            rows = [{"fault_id": row["fault_id"], "told": "ended"}]
            yield News(destinations[row["destination"]], row["feed"], ended, "alerts/record_fault_told.sql", rows)
    ages = {(row["fault_id"], row["destination"]): row["age"] for row in told}
    for feed in feeds:
        if fault := feed.fault:
            for to in route(FAULT_OWNER, feed.owners, variables):
                rows = [{"fault_id": fault.fault_id, "told": "open"}]
                age = ages.get((fault.fault_id, to.name))
                yield News(to, feed.name, Stopped(feed, fault), "alerts/record_fault_told.sql", rows, age)


def of_batches(db: Database, feeds: Sequence[RecordedFeed], variables: Variables, progress: Progress) -> list[News]:
    """Skip a feed on which a gate is at work: halfway through a run, the ledger shows a standing alarm as gone."""
    news: list[News] = []
    busy = list(feeds)
    deadline = time.monotonic() + _SECONDS_FOR_A_GATE
    while True:
        for feed in list(busy):
            with db.transaction():
                if try_to_share(db, feed_lock(feed.name)):
                    busy.remove(feed)
                    for destination, pending in _pending(db, feed, variables).items():
                        news += _news(db, feed, destination, pending)
        if not busy or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    for feed in busy:
        progress(f"A gate is at work on {feed.name}; alerts wait for its end")
    return news


def _pending(db: Database, feed: RecordedFeed, variables: Variables) -> dict[Destination, Pending]:
    heard = db.rows("alerts/take_backs_told.sql", feed=feed.name, within=_TAKE_BACKS_WITHIN)
    return pending_alerts(
        batches_in_question(db, feed, alarming=True),
        [Told(**row) for row in db.rows("alerts/told.sql", feed=feed.name)],
        recent_take_backs(db, feed.name, _TAKE_BACKS_WITHIN),
        {tuple(row.values()) for row in heard},
        feed.owners,
        variables,
    )


def _news(db: Database, feed: RecordedFeed, to: Destination, pending: Pending) -> Iterator[News]:
    rows: list[dict[str, object]]
    for taken in pending.take_backs:
        rows = [{"kind": taken.kind, "take_back_id": taken.take_back_id}]
        yield News(to, feed.name, TakenBack(feed, taken), "alerts/record_take_back.sql", rows)
    if pending.resolved:
        found = db.rows("alerts/resolutions.sql", feed=feed.name, batch_ids=pending.resolved)
        judged = dict.fromkeys(pending.resolved) | {row["batch_id"]: row for row in found}
        rows = [{"batch_id": batch_id, "told": "resolved", "waiver_ids": []} for batch_id in pending.resolved]
        yield News(to, feed.name, Resolved(feed, judged), "alerts/record.sql", rows)
    reminders = [] if feed.is_removed else pending.still_open
    for incidents, silent_for in ((pending.incidents, None), (reminders, pending.silent_for)):
        if incidents:
            rows = [
                {"batch_id": incident.batch_id, "told": incident.decision, "waiver_ids": incident.ended_waiver_ids}
                for incident in incidents
            ]
            yield News(to, feed.name, Held(feed, incidents), "alerts/record.sql", rows, silent_for)
