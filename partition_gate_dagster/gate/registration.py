"""Ties a feed to its place in the ledger, and refuses a change that would cut it off from its published rows."""

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import FeedTables

_PLACING = ("batch", "tenant", "business_date", "timezone")


def register(db: Database, tables: FeedTables) -> list[str]:
    """Record the feed's settings. Return what a person should know of how they differ from the last run's."""
    feed = tables.feed
    settings, project = feed.settings.as_json(), feed.landing.unique_id.split(".")[1]
    now = {"project": project, "landing_relation": feed.landing.label, "published_relation": feed.published.label}
    notices = []
    for known in db.rows("select * from {{ ledger }}.feed order by feed"):
        if known["feed"] == feed.name:
            notices = _check_owner(db, tables, known, project)
            _check_published_rows(db, tables, known)
        elif known["published_relation"] == feed.published.label and known["project"] not in (None, project):
            raise UsageError(
                f"Feed `{known['feed']}` of dbt project `{known['project']}` already publishes {feed.published.label}. "
                f"Set another partition_gate.publish_as in {feed.file}."
            )
    db.execute("gate/register_feed.sql", feed=feed.name, settings=settings, **now)
    return notices


def _check_owner(db: Database, tables: FeedTables, known: Row, project: str) -> list[str]:
    """Allow a renamed project or a moved landing table. If both differ, this is another project's feed."""
    feed = tables.feed
    differences = [known["project"] != project, known["landing_relation"] != feed.landing.label]
    if known["project"] is None or not any(differences):
        return []
    said = (
        f"The ledger in schema {db.profile.ledger_schema} last knew feed `{feed.name}` as {known['landing_relation']} "
        f"of dbt project `{known['project']}`, and this is {feed.landing.label} of `{project}`. "
        "Two projects cannot share a ledger and a feed's name: give one its own target schema, or rename its feed."
    )
    if all(differences):
        raise UsageError(f"{said} If it is the same feed, make one of the two changes, run, and then make the other.")
    return [f"{said} If it is the same feed, nothing needs doing."]


def _check_published_rows(db: Database, tables: FeedTables, known: Row) -> None:
    feed, before = tables.feed, known["published_relation"]
    if before != feed.published.label:
        holds = db.value(
            "select 1 from {{ ledger }}.published_partition where feed = {{ feed }} limit 1", feed=feed.name
        )
        if holds and not tables.published.was_renamed_from(Sql(before)):
            raise UsageError(
                f"The ledger has the rows of feed `{feed.name}` in {before}, but the project now publishes "
                f"{feed.published.label}. Put partition_gate.publish_as back in {feed.file}; or drop the views beside "
                f"{before}, rename it to match, and run again."
            )
    settings = feed.settings.as_json()
    changed = [key for key in _PLACING if known["settings"][key] != settings[key]]
    if changed and tables.published.would_move_rows():
        was = ", ".join(f"{key}: {known['settings'][key]}" for key in changed)
        raise UsageError(
            f"{feed.file}, feed `{feed.name}`: the new settings would give rows of {feed.published.label} another "
            f"batch, tenant or date, and they would be published twice. Go back to {was}; or declare a new feed, "
            "with its own `publish_as`, and `adopt` the history into it. A column that was renamed must be renamed "
            "in the published table too."
        )
