"""Whether the gate's role may do what a gate run does."""

from collections.abc import Iterator

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.project.feed import Feed


def check_privileges(db: Database, feed: Feed) -> Iterator[Check]:
    read = [feed.landing, *feed.controls]
    lacking = db.rows(
        "onboarding/missing_privileges.sql",
        read_schemas=[node.schema for node in read],
        read_tables=[node.identifier for node in read],
        built_schemas=[node.schema for node in (feed.published, feed.census, *feed.controls) if node.materialized],
        published=feed.published,
        ledger_schema=db.profile.ledger_schema,
    )
    for row in lacking:
        yield Check("privileges", "fail", row["detail"], f"As an administrator: {row['fix']};")
    if not lacking:
        yield Check("privileges", "ok", "The role can read the inputs, and write the ledger and the published table.")
