"""Sends what is untold, and records each message once it has been taken."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from partition_gate_dagster.alerts import messages
from partition_gate_dagster.alerts.delivery import deliver
from partition_gate_dagster.alerts.destinations import Destination, configured
from partition_gate_dagster.alerts.messages import Message
from partition_gate_dagster.alerts.pending import Pending, Told, pending_alerts
from partition_gate_dagster.alerts.retries import Failures, outlook
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import RecordedFeed, recorded_feeds
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting.incidents import unsettled_batches
from partition_gate_dagster.reporting.take_backs import recent_take_backs

# Long enough for `authorize` to finish. A gate run takes longer, and sends its own alerts when it ends.
_SECONDS_FOR_A_GATE = 1
# A new destination is spared the withdrawals and erasures of years.
_TAKE_BACKS_WITHIN = timedelta(days=7)


@dataclass(frozen=True)
class Attempt:
    """`error` is None if the message was taken. With no destination, the alerts could not be worked out."""

    destination: str | None
    title: str | None
    error: str | None

    def __str__(self) -> str:
        if self.destination is None:
            return f"Alerts could not be sent. {self.error}"
        if self.error:
            return f"Could not alert {self.destination}: {self.error}"
        return f"Alerted {self.destination}: {self.title}"


@dataclass(frozen=True)
class _Letter:
    destination: Destination
    message: Message
    # The ledger's rows for it, and the statement that records them.
    rows: list[dict[str, object]]
    record: str = "alerts/record"

    @property
    def subject(self) -> str:
        """The same for two messages that tell the same, however their words differ."""
        return hashlib.sha256(json.dumps(sorted(map(json.dumps, self.rows))).encode()).hexdigest()


def send_alerts(
    project: Project, feed: Feed | str, progress: Progress = silent, *, retry: bool = False
) -> list[Attempt]:
    """Tell each destination what it has not yet heard of the feed. Never raises: what fails is left for the next call.

    Call it with the feed's lock released, for it says nothing while a gate is at work. With `retry`, a message
    that has failed is sent whether or not its next attempt is due.
    """
    variables = configured()
    if not variables:
        return []
    attempts = []
    try:
        with Database(project.profile) as db:
            recorded = recorded_feeds(db).get(feed if isinstance(feed, str) else feed.name)
            if recorded is None:
                return []
            with advisory_lock(db, f"alerts {recorded.name}"):
                for letter in _when_no_gate_runs(db, recorded, variables, progress):
                    attempts.append(_send(db, recorded.name, letter, progress, retry))
    except Exception as error:  # an alert must never change a decision
        attempts.append(Attempt(None, None, str(error) if isinstance(error, GateError) else repr(error)))
        progress(str(attempts[-1]))
    return attempts


def _send(db: Database, feed: str, letter: _Letter, progress: Progress, retry: bool) -> Attempt:
    about = {"feed": feed, "destination": letter.destination.name, "subject": letter.subject}
    failures = Failures(**db.rows("alerts/failures", **about)[0])
    if not (retry or failures.is_due):
        made = Attempt(letter.destination.name, letter.message.title, failures.error)
        progress(f"{made}. {outlook(failures.attempts)}")
        return made
    made = attempt(letter.destination, letter.message)
    if made.error:
        db.execute("alerts/record_failure", **about, error=made.error)
        progress(f"{made}. {outlook(failures.attempts + 1)}")
    else:
        db.execute(letter.record, **about, rows=letter.rows)
        progress(str(made))
    return made


def attempt(destination: Destination, message: Message) -> Attempt:
    try:
        error = deliver(destination, message)
    except Exception as raised:  # its text may quote the URL
        error = f"sending raised {type(raised).__name__}"
    return Attempt(destination.name, message.title, error)


def _when_no_gate_runs(
    db: Database, feed: RecordedFeed, variables: Mapping[str, list[Destination]], progress: Progress
) -> list[_Letter]:
    """Halfway through a run, the ledger shows a passed batch as published and a standing alarm as gone."""
    deadline = time.monotonic() + _SECONDS_FOR_A_GATE
    while time.monotonic() < deadline:
        with db.transaction():
            if db.value("alerts/gate_is_idle", key=f"{db.profile.ledger_schema}:feed {feed.name}"):
                told = [Told(**row) for row in db.rows("alerts/told", feed=feed.name)]
                heard = db.rows("alerts/take_backs_told", feed=feed.name, within=_TAKE_BACKS_WITHIN)
                pending = pending_alerts(
                    unsettled_batches(db, feed, alarming=True),
                    told,
                    recent_take_backs(db, feed.name, _TAKE_BACKS_WITHIN),
                    {tuple(row.values()) for row in heard},
                    feed.settings["owners"],
                    variables,
                )
                return [letter for to, unheard in pending.items() for letter in _letters(db, feed, to, unheard)]
        time.sleep(0.1)
    progress(f"A gate is at work on {feed.name}; alerts wait for its end")
    return []


def _letters(db: Database, feed: RecordedFeed, destination: Destination, pending: Pending) -> list[_Letter]:
    letters = [
        _Letter(
            destination,
            messages.about_take_back(feed, taken),
            [{"kind": taken.kind, "take_back_id": taken.take_back_id}],
            "alerts/record_take_back",
        )
        for taken in pending.take_backs
    ]
    if pending.resolved:
        rows: list[dict[str, object]] = [
            {"batch_id": batch_id, "told": "resolved", "waiver_ids": []} for batch_id in pending.resolved
        ]
        letters.append(_Letter(destination, messages.about_resolutions(db, feed, pending.resolved), rows))
    if pending.incidents:
        rows = [
            {"batch_id": incident.batch_id, "told": incident.decision, "waiver_ids": incident.ended_waiver_ids}
            for incident in pending.incidents
        ]
        letters.append(_Letter(destination, messages.about_incidents(db, feed, pending.incidents), rows))
    return letters
