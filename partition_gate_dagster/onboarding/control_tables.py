"""Creates a feed's manifest and completions tables."""

from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import create_schema
from partition_gate_dagster.project.feed import Feed


def create_control_tables(db: Database, feed: Feed) -> list[str]:
    """Create those that are missing and that dbt does not build, and return their names."""
    created = []
    for role, node in (("manifest", feed.manifest), ("completions", feed.completions)):
        if node and not node.materialized and columns_of(db, node.relation) is None:
            create_schema(db, node.schema)
            db.execute(
                f"onboarding/create_{role}",
                table=node.relation,
                batched=feed.settings.batch is not None,
                totals=list(feed.settings.totals),
                # A model's revisions are its own affair, and a producer cannot be asked to repeat them.
                versioned=not feed.manifest.materialized,
            )
            created.append(node.label)
    return created
