"""Whether the landing table is purged sooner than the feed's settings say."""

from collections.abc import Iterator
from datetime import UTC, datetime

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import MIGRATIONS, applied_migrations
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.open_tables import tables_of

_FIRST_DATE = "select min(business_date) from ({{ landed }}) as landed where business_date >= {{ since }}"


def check_retention(db: Database, feed: Feed) -> Iterator[Check]:
    """A purge takes the oldest date first, so the whole landing table is read only if that date has gone."""
    if applied_migrations(db) != MIGRATIONS:
        return
    inputs = tables_of(db, feed).inputs
    with db.snapshot([], feed.settings.timezone):
        oldest = db.rows("onboarding/oldest_unsettled.sql", feed=feed.name, settings=feed.settings)
    if not oldest:
        return
    day, batch_ids = oldest[0]["business_date"], oldest[0]["batch_ids"]
    with inputs.reading():
        if db.value(_FIRST_DATE, landed=inputs.landed(batch_ids), since=day) == day:
            return
        kept_from = db.value(_FIRST_DATE, landed=inputs.landed(), since=day)
    days = max((datetime.now(UTC).date() - kept_from).days, 1) if kept_from else 1
    yield Check(
        "retention",
        "warn",
        f"The published rows of {day} are gone from {feed.landing.label}, as after a purge. "
        "A batch that is purged in part turns red.",
        f"Set partition_gate.landing_retention in {feed.file} to how long rows are kept: {days}d fits what is there.",
    )
