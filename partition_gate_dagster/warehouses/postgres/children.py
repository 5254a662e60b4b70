"""Creates the child tables of a published table that is partitioned by range of business date."""

import re
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed, Period
from partition_gate_dagster.templates import Sql, identifier

_LONGEST_STEM = 50
_HOLDS_DATES = (
    "select true from {{ child }} "
    "where _gate_business_date >= {{ span.start }} and _gate_business_date < {{ span.end }} limit 1"
)


class Span(NamedTuple):
    """The dates of one child: from `start`, up to but not including `end`."""

    start: date
    end: date


def missing_spans(days: Iterable[date], existing: Collection[Span], period: Period) -> list[Span]:
    """Return a span for each day that has none: its period, less any part that another child already covers."""
    taken = list(existing)
    for day in sorted(days):
        if not any(span.start <= day < span.end for span in taken):
            whole = _period_of(day, period)
            start = max([whole.start, *(span.end for span in taken if span.end <= day)])
            taken.append(Span(start, min([whole.end, *(span.start for span in taken if span.start > day)])))
    return taken[len(existing) :]


def is_partitioned_by_date(db: Database, feed: Feed) -> bool:
    key = db.value("select pg_get_partkeydef(to_regclass({{ table }}))", table=feed.published.relation.text)
    return bool(key == "RANGE (_gate_business_date)")


def add_children(db: Database, feed: Feed, dates: Collection[str | None]) -> None:
    """Make sure that some child takes each date. A row with no date, or an absurd one, goes to a default child.

    They are committed empty, ahead of their rows and under an exclusive lock. If they came with the rows, a query
    planned just before the commit and run just after would miss them, and see part of a batch.
    """
    if not dates or not is_partitioned_by_date(db, feed):
        return
    table = feed.published.relation
    bounds = {row["name"]: row["bound"] for row in db.rows("warehouses/postgres/child_bounds.sql", table=table.text)}
    default = next((Sql(name) for name, bound in bounds.items() if bound == "DEFAULT"), None)
    existing = [Span(*map(_bound, re.findall(r"\((.*?)\)", bound))) for bound in bounds.values() if bound != "DEFAULT"]
    days = {date.fromisoformat(text) for text in dates if text and re.fullmatch(r"[12]\d{3}-\d\d-\d\d", text)}
    spans: list[Span | None] = [
        span
        for span in missing_spans(days, existing, feed.partition_by or "month")
        # PostgreSQL refuses a child whose dates are in the default one already, so those stay there.
        if not (default and db.value(_HOLDS_DATES, child=default, span=span))
    ]
    if len(days) < len(set(dates)) and not default:
        spans.append(None)
    [parent] = db.rows("warehouses/postgres/parent_settings.sql", table=table.text)
    for span in spans:
        child = _free_name(db, feed, f"{span.start:%Y%m%d}" if span else "default")
        db.alter("warehouses/postgres/create_child.sql", table=table, child=child, span=span, **parent)


def secure_children(db: Database, feed: Feed) -> None:
    """A query that names a child skips the table's policies. With row security on and no policy, it gets no rows."""
    for child in db.column("warehouses/postgres/unsecured_children.sql", table=feed.published.relation.text):
        db.alter("alter table {{ child }} enable row level security", child=Sql(child))


def _period_of(day: date, period: Period) -> Span:
    if period == "day":
        return Span(day, day + timedelta(days=1))
    if period == "month":
        return Span(day.replace(day=1), date(day.year + day.month // 12, day.month % 12 + 1, 1))
    return Span(date(day.year, 1, 1), date(day.year + 1, 1, 1))


def _bound(printed: str) -> date:
    if re.fullmatch(r"'\d{4}-\d\d-\d\d'", printed):
        return date.fromisoformat(printed.strip("'"))
    return date.min if printed in ("MINVALUE", "'-infinity'") or "BC" in printed else date.max


def _free_name(db: Database, feed: Feed, suffix: str) -> Sql:
    """The name may be taken by a child that someone has detached."""
    stem = feed.published.identifier
    if len(stem.encode()) > _LONGEST_STEM:
        stem = f"{stem.encode()[: _LONGEST_STEM - 7].decode(errors='ignore')}_{digest(stem)[:6]}"
    name, number = identifier(feed.published.schema, f"{stem}_{suffix}"), 1
    while db.value("select to_regclass({{ name }})::oid", name=name.text):
        number += 1
        name = identifier(feed.published.schema, f"{stem}_{suffix}_{number}")
    return name
