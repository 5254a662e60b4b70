"""Creates a feed's manifest and completions tables."""

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.open_tables import warehouse_of


def create_control_tables(db: Database, feed: Feed) -> list[str]:
    """Create those that are missing and that dbt does not build, and return their names."""
    warehouse, created = warehouse_of(db), []
    for role, node in (("manifest", feed.manifest), ("completions", feed.completions)):
        if node and not node.materialized and warehouse.columns_of(node.relation) is None:
            with warehouse.creating(node) as table:
                db.execute(
                    f"onboarding/create_{role}.sql",
                    table=table,
                    batched=feed.settings.batch is not None,
                    totals=list(feed.settings.totals),
                    # A model's revisions are its own affair, and a producer cannot be asked to repeat them.
                    versioned=not feed.manifest.materialized,
                )
            created.append(node.label)
    return created
