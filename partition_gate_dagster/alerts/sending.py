"""Sends the alerts that are due, and records each message once its destination has accepted it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from partition_gate_dagster.alerts import messages
from partition_gate_dagster.alerts.delivery import Attempt, attempt
from partition_gate_dagster.alerts.destinations import configured, reminders_are_on
from partition_gate_dagster.alerts.news import News, of_batches, of_faults
from partition_gate_dagster.alerts.retries import Failures, outlook
from partition_gate_dagster.alerts.topics import TakenBack
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import recorded_feeds
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

# A little under a day, so that a daily run which is quicker than yesterday's does not skip its reminder.
_REMIND_AFTER = timedelta(hours=23, minutes=45)


def send_alerts(
    project: Project, feed: Feed | str | Iterable[Feed | str], progress: Progress = silent, *, retry: bool = False
) -> list[Attempt]:
    """Tell each destination what it has not yet heard of the feed, or of several feeds in shared messages.

    It never raises: what fails is left for the next call. Call it with the feeds' locks released, for it says
    nothing of a feed's batches while a gate is at work. With `retry`, a message that has failed is sent whether
    or not its next attempt is due.
    """
    variables = configured()
    if not variables:
        return []
    names = {one if isinstance(one, str) else one.name for one in ([feed] if isinstance(feed, Feed | str) else feed)}
    attempts = []
    try:
        with Database(project.profile) as db, advisory_lock(db, "alerts"):
            if not (recorded := recorded_feeds(db)):
                return []
            feeds = [one for one in recorded.values() if one.name in names]
            news = [*of_faults(db, project.name, feeds, variables), *of_batches(db, feeds, variables, progress)]
            for letter in _letters(news):
                attempts.append(_send(db, letter, progress, retry))
    except Exception as error:  # an alert must never change a decision
        attempts.append(Attempt(None, None, str(error) if isinstance(error, GateError) else repr(error)))
        progress(str(attempts[-1]))
    return attempts


def _letters(news: Iterable[News]) -> list[list[News]]:
    """Gather each destination's news of one kind. When one reminder is due, the others go with it."""
    letters = defaultdict(list)
    for piece in news:
        kind = piece.topic.taken.kind if isinstance(piece.topic, TakenBack) else type(piece.topic)
        letters[piece.destination, kind, piece.silent_for is None].append(piece)
    return [
        letter
        for (*_, is_new), letter in letters.items()
        if is_new or (reminders_are_on() and any((one.silent_for or timedelta()) >= _REMIND_AFTER for one in letter))
    ]


def _send(db: Database, letter: Sequence[News], progress: Progress, retry: bool) -> Attempt:
    destination = letter[0].destination
    message = messages.about(db, [piece.topic for piece in letter])
    if letter[0].silent_for is not None:
        message = replace(message, title=f"Still open. {message.title}")
    abouts = [{"feed": piece.feed, "destination": destination.name, "subject": piece.subject} for piece in letter]
    failed = [Failures(**db.rows("alerts/failures.sql", **about)[0]) for about in abouts]
    fewest = min(failed, key=lambda failures: failures.attempts)
    if not (retry or any(failures.is_due for failures in failed)):
        made = Attempt(destination.name, message.title, fewest.error)
        progress(f"{made}. {outlook(fewest.attempts)}")
        return made
    made = attempt(destination, message)
    with db.transaction():
        for piece, about in zip(letter, abouts, strict=True):
            db.execute(
                "insert into {{ ledger }}.alert_failure (feed, destination, subject, error)"
                " values ({{ feed }}, {{ destination }}, {{ subject }}, {{ error }})"
                if made.error
                else piece.record,
                **about,
                error=made.error,
                rows=piece.rows,
            )
    progress(f"{made}. {outlook(fewest.attempts + 1)}" if made.error else str(made))
    return made
