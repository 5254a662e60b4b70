"""Which batches a gate run judges."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TypeVar

from partition_gate_dagster.durations import format_duration
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.postgres.inputs import Controls, Inputs, Landing

MAX_BATCH_BYTES = 1000

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Selection:
    batch_ids: list[str]
    # What is wrong with the feed as a whole; each is reported as MANIFEST_MISSING under no batch.
    alarms: list[str] = field(default_factory=list)
    # Batches that were asked for and not taken, with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    # Every batch that is declared or has landed, where the whole feed was looked at.
    present: list[str] | None = None

    def within_limits(self) -> "Selection":
        """Turn each batch whose id the ledger cannot index into an alarm, so that the others are still judged."""
        too_long = [batch_id for batch_id in self.batch_ids if len(batch_id.encode(errors="replace")) > MAX_BATCH_BYTES]
        alarms = [f"the batch id that begins {batch_id[:40]} is over {MAX_BATCH_BYTES} bytes" for batch_id in too_long]
        batch_ids = [batch_id for batch_id in self.batch_ids if batch_id not in too_long]
        return replace(self, batch_ids=batch_ids, alarms=self.alarms + alarms)


@dataclass(frozen=True)
class SurveyedBatch:
    """How a batch stands against the last run that could have published it."""

    batch_id: str
    final_decision: str | None
    judged_at: datetime | None
    digests: str
    declared_at: datetime | None
    # Its manifest or completions changed, or an authorization or a waiver began or ended.
    changed: bool
    settled: bool
    fell_due: bool
    surveyed_at: datetime


def survey(
    db: Database, feed: Feed, controls: Controls, landed_batch_ids: list[str], readable: list[str] | None = None
) -> list[SurveyedBatch]:
    """Compare the control tables with the ledger. State is compared, not times, so a late commit is seen."""
    with db.snapshot(controls.relations, feed.settings.timezone):
        rows = db.rows(
            "gate/survey",
            feed=feed.name,
            declared=controls.declared(readable),
            completed=controls.completed(readable),
            landed_batch_ids=landed_batch_ids,
        )
    return [SurveyedBatch(**row) for row in rows]


def overdue_manifest(feed: Feed, batches: list[SurveyedBatch]) -> str | None:
    """Say so if `due_every` has passed with no new batch."""
    due_every = feed.settings.due_every
    if due_every is None:
        return None
    newest = max((batch.declared_at for batch in batches if batch.declared_at), default=None)
    expected = f"one is due every {format_duration(due_every)}"
    if newest is None:
        return f"no batch is declared, and {expected}"
    if batches[0].surveyed_at - newest > due_every:
        return f"no new batch since {newest:%Y-%m-%d %H:%M %z}, and {expected}"
    return None


def open_batches(db: Database, feed: Feed, inputs: Inputs) -> Selection:
    """Select every batch that is not yet published or superseded, or that has changed since."""
    landed = _landed_batches(db, feed, inputs.landing)
    named = [batch_id for batch_id in landed if batch_id is not None]
    batches, unreadable = _of_readable(db, feed, inputs, lambda ids: survey(db, feed, inputs.controls, named, ids))
    unbatched = f"some rows of {feed.landing.label} name no batch" if None in landed else None
    return Selection(
        sorted({*unreadable, *(batch.batch_id for batch in batches if batch.changed or not batch.settled)}),
        [alarm for alarm in (overdue_manifest(feed, batches), unbatched) if alarm],
        present=[*unreadable, *(batch.batch_id for batch in batches)],
    )


def batches_between(db: Database, feed: Feed, inputs: Inputs, first: date, last: date) -> list[str]:
    def select(readable: list[str] | None) -> list[str]:
        with db.snapshot(inputs.relations, feed.settings.timezone):
            return db.column("gate/batches_between", **inputs.queries(readable), first=first, last=last)

    dated, unreadable = _of_readable(db, feed, inputs, select)
    return dated + unreadable


def changed_since_publication(db: Database, feed: Feed, inputs: Inputs, days: int | None) -> list[str]:
    """Select the published batches whose landing rows have changed, by fingerprint and with no watermark."""
    landing = inputs.landing
    with db.snapshot([], feed.settings.timezone):
        # A fingerprint is compared over the columns that it covered, or a new column would change all history.
        groups = db.rows("gate/published_batches", feed=feed.name, days=days)

    def select(readable: list[str] | None) -> list[str]:
        changed: list[str] = []
        with db.snapshot([landing.relation], feed.settings.timezone):
            for group in groups:
                batch_ids = group["batch_ids"] if readable is None else set(readable) & set(group["batch_ids"])
                changed += db.column(
                    "gate/changed_since_publication",
                    feed=feed.name,
                    batch_ids=batch_ids,
                    landed=landing.landed(batch_ids, [column["name"] for column in group["columns"]]),
                    replaces=feed.settings.overlap == "replace",
                )
        return changed

    changed, unreadable = _of_readable(db, feed, inputs, select)
    return changed + [batch_id for batch_id in unreadable if any(batch_id in group["batch_ids"] for group in groups)]


def history_to_adopt(db: Database, feed: Feed, landing: Landing, last: date) -> dict[str, str | None]:
    """Map each batch that is still to be adopted up to the date to why it cannot be, or to None."""
    with db.snapshot([landing.relation], feed.settings.timezone):
        rows = db.rows(
            "gate/history_to_adopt",
            feed=feed.name,
            landed=landing.landed(None),
            last=last,
            exclusive=feed.settings.overlap != "append",
        )
    return {"(no batch)" if row["batch_id"] is None else row["batch_id"]: row["left_because"] for row in rows}


def unreadable_batches(db: Database, feed: Feed, inputs: Inputs, batch_ids: list[str]) -> list[str]:
    """Find, by halving, the batches that hold a value which the feed's expressions cannot read."""
    try:
        with db.snapshot(inputs.relations, feed.settings.timezone):
            db.execute("warehouses/postgres/read_through", **inputs.queries(batch_ids))
    except WarehouseError as error:
        if not error.is_bad_value:
            return []
        if len(batch_ids) <= 1:
            return batch_ids
        half = len(batch_ids) // 2
        return [
            bad for part in (batch_ids[:half], batch_ids[half:]) for bad in unreadable_batches(db, feed, inputs, part)
        ]
    return []


def _of_readable(
    db: Database, feed: Feed, inputs: Inputs, select: Callable[[list[str] | None], _Found]
) -> tuple[_Found, list[str]]:
    """Select among all batches; or, if a value cannot be read, among the others, and name those that hold one."""
    try:
        return select(None), []
    except WarehouseError as error:
        if not error.is_bad_value:
            raise
    with db.snapshot(inputs.relations, feed.settings.timezone):
        batch_ids = db.column("gate/all_batches", **inputs.queries(None))
    unreadable = unreadable_batches(db, feed, inputs, batch_ids)
    return select(sorted(set(batch_ids) - set(unreadable))), unreadable


def _landed_batches(db: Database, feed: Feed, landing: Landing) -> list[str | None]:
    column = landing.batch.column
    indexed = column is not None and db.value(
        "warehouses/postgres/leads_an_index", relation=landing.relation.text, column=column
    )
    with db.snapshot([landing.relation], feed.settings.timezone):
        return db.column("gate/landed_batches", relation=landing.relation, batch=landing.batch.sql, indexed=indexed)
