"""Which batches a gate run judges."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TypeVar

from partition_gate_dagster.durations import format_duration
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.refusals import standing_refusals
from partition_gate_dagster.ledger.catalog import Column, as_now_named
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.text import listed
from partition_gate_dagster.warehouses.interface import FeedTables, Inputs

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
    """A batch, compared with its last judgement that was not an audit."""

    batch_id: str
    final_decision: str | None
    judged_at: datetime | None
    digests: str
    declared_at: datetime | None
    # Its manifest or completions changed, a row was loaded, or someone has authorized, waived or withdrawn since.
    changed: bool
    # An earlier release may have passed it wrongly.
    doubted: bool
    # Neither published whole nor superseded.
    is_open: bool
    fell_due: bool
    # Neither declared nor landed any more.
    gone: bool


def select(context: Context) -> Selection:
    db, tables, request = context.session.db, context.tables, context.request
    # These raise if a table does not fit the settings, even when no batch is selected.
    tables.inputs.landed([])
    tables.inputs.declared([])
    if request.adoption:
        selected = _history_to_adopt(db, tables, request.adoption.adopted_to)
    elif request.command == "sweep":
        selected = Selection(_less_unchanged_refusals(context, _changed_since_publication(db, tables, request.days)))
    elif request.dates:
        dated = batches_between(db, tables.inputs, *request.dates)
        # Nothing declared and nothing landed is a finding, not a success.
        alarms = [] if dated else ["no batch is declared or has landed from {} to {}".format(*request.dates)]
        selected = Selection(sorted({*request.batch_ids, *dated}), alarms)
    elif request.batch_ids:
        selected = Selection(sorted(set(request.batch_ids)))
    else:
        selected = _open_batches(context)
    if context.partly_blind and not selected.batch_ids:
        selected = replace(selected, alarms=selected.alarms or ["row security may hide a batch"])
    return selected.within_limits()


def survey(
    db: Database,
    feed: Feed,
    inputs: Inputs,
    landed_batch_ids: list[str],
    readable: list[str] | None = None,
    newest_loads: Mapping[str, datetime | None] | None = None,
) -> list[SurveyedBatch]:
    """Compare the control tables with the ledger, by content, so that a late commit is seen. Reads no landing row."""
    with inputs.reading(landing=False):
        rows = db.rows(
            "gate/survey.sql",
            feed=feed.name,
            declared=inputs.declared(readable),
            completed=inputs.completed(readable),
            landed_batch_ids=landed_batch_ids,
            newest_loads=dict(newest_loads or {}),
        )
    return [SurveyedBatch(**row) for row in rows]


def overdue_manifest(db: Database, feed: Feed, batches: list[SurveyedBatch]) -> str | None:
    """Say so if `due_every` has passed with no new batch."""
    if feed.settings.due_every is None:
        return None
    newest = max((batch.declared_at for batch in batches if batch.declared_at), default=None)
    with db.snapshot([], feed.settings.timezone):
        overdue = db.value("gate/is_overdue.sql", settings=feed.settings, declared_at=newest or "-infinity")
    what = f"no new batch since {newest:%Y-%m-%d %H:%M %z}" if newest else "no batch is declared"
    return f"{what}, and one is due every {format_duration(feed.settings.due_every)}" if overdue else None


def batches_between(db: Database, inputs: Inputs, first: date, last: date) -> list[str]:
    def find(readable: list[str] | None) -> list[str]:
        with inputs.reading():
            queries = {"declared": inputs.declared(readable), "landed": inputs.landed(readable)}
            return db.column("gate/batches_between.sql", **queries, first=first, last=last)

    dated, unreadable = _of_readable(db, inputs, find)
    return dated + unreadable


def unreadable_batches(inputs: Inputs, batch_ids: list[str]) -> list[str]:
    """Find, by halving, the batches that hold a value which the feed's expressions cannot read."""
    if inputs.can_read(batch_ids):
        return []
    if len(batch_ids) <= 1:
        return batch_ids
    half = len(batch_ids) // 2
    return unreadable_batches(inputs, batch_ids[:half]) + unreadable_batches(inputs, batch_ids[half:])


def _open_batches(context: Context) -> Selection:
    """Select every batch that is not yet published or superseded, or that has changed since."""
    db, feed, inputs = context.session.db, context.tables.feed, context.tables.inputs
    db.execute("update {{ ledger }}.feed set surveyed_at = clock_timestamp() where feed = {{ feed }}", feed=feed.name)
    landed = inputs.landed_batches()
    named = [batch_id for batch_id in landed if batch_id is not None]
    loads = context.newest_loads
    loads.update(inputs.newest_loads())
    batches, unreadable = _of_readable(db, inputs, lambda readable: survey(db, feed, inputs, named, readable, loads))
    if doubted := [batch.batch_id for batch in batches if batch.doubted]:
        doubt = "with a partition that was waived, withdrawn, adopted or not fully checked. This run judges it again."
        context.session.notify(
            [f"An earlier release gave PUBLISH to {listed(doubted, 'batch')} of {feed.name} {doubt}"]
        )
    unbatched = f"some rows of {feed.landing.label} name no batch" if None in landed else None
    changed = [batch.batch_id for batch in batches if batch.changed]
    still_open = [batch.batch_id for batch in batches if batch.is_open and not batch.changed]
    return Selection(
        sorted({*unreadable, *changed, *_less_unchanged_refusals(context, still_open)}),
        [alarm for alarm in (overdue_manifest(db, feed, batches), unbatched) if alarm],
        present=[*unreadable, *(batch.batch_id for batch in batches if not batch.gone)],
    )


def _changed_since_publication(db: Database, tables: FeedTables, days: int | None) -> list[str]:
    """Select the published batches that have been refused since, or whose landing rows have changed."""
    with db.snapshot([], tables.feed.settings.timezone):
        groups = db.rows("gate/published_batches.sql", feed=tables.feed.name, days=days)
    changed: list[str] = []
    for group in groups:
        # Compare over the columns that were fingerprinted, or a new column would make all history look changed.
        covered = as_now_named([Column(**column) for column in group["columns"] or ()], tables.inputs.columns)
        changed += _with_other_rows(db, tables, group["batch_ids"], covered) if covered else group["batch_ids"]
    return sorted(changed)


def _with_other_rows(db: Database, tables: FeedTables, batch_ids: Collection[str], covered: list[Column]) -> list[str]:
    """Return those whose landing rows are not the ones last judged, by fingerprint and with no watermark."""
    feed, inputs = tables.feed, tables.inputs

    def find(readable: list[str] | None) -> list[str]:
        among = set(batch_ids) if readable is None else set(batch_ids) & set(readable)
        with inputs.reading():
            landed = inputs.landed(among, covered)
            return db.column("gate/changed_rows.sql", feed=feed.name, batch_ids=among, landed=landed)

    changed, unreadable = _of_readable(db, inputs, find)
    return changed + sorted(set(unreadable) & set(batch_ids))


def _less_unchanged_refusals(context: Context, batch_ids: list[str]) -> list[str]:
    """A schedule does not judge a refusal again while everything that it was judged on is the same."""
    db, tables, feed = context.session.db, context.tables, context.tables.feed
    if not context.request.automatic or not batch_ids or context.obstacles:
        return batch_ids
    if not tables.inputs.can_read(batch_ids):
        return batch_ids
    resting = [
        refusal.batch_id
        for refusal in standing_refusals(db, feed, tables.inputs, batch_ids)
        if refusal.is_complete
        and not refusal.grounds_have_changed
        and refusal.gate_sql_revision == context.gate_sql_revision
    ]
    reloaded = _with_other_rows(db, tables, resting, tables.inputs.columns) if resting else []
    return sorted(set(batch_ids) - set(resting) | set(reloaded))


def _history_to_adopt(db: Database, tables: FeedTables, last: date) -> Selection:
    with tables.inputs.reading():
        rows = db.rows(
            "gate/history_to_adopt.sql",
            feed=tables.feed.name,
            landed=tables.inputs.landed(),
            last=last,
            exclusive=tables.feed.settings.overlap != "append",
        )
    left_out = {row["batch_id"]: row["left_because"] for row in rows if row["left_because"]}
    return Selection([row["batch_id"] for row in rows if not row["left_because"]], left_out=left_out)


def _of_readable(db: Database, inputs: Inputs, find: Callable[[list[str] | None], _Found]) -> tuple[_Found, list[str]]:
    """Call `find` for all batches. If a value cannot be read, call it for the readable ones and name the rest."""
    try:
        return find(None), []
    except WarehouseError as error:
        if not error.is_bad_value:
            raise
    with inputs.reading(landing=False):
        declared = db.column("select distinct batch_id from ({{ lines }}) as declared", lines=inputs.declared())
    batch_ids = sorted({batch_id for batch_id in (*declared, *inputs.landed_batches()) if batch_id is not None})
    unreadable = unreadable_batches(inputs, batch_ids)
    return find(sorted(set(batch_ids) - set(unreadable))), unreadable
