"""Checks a bundle against the database: what no bundle can prove of itself."""

from partition_gate_dagster.evidence.verify import Verification
from partition_gate_dagster.ledger.catalog import Column, as_now_named
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import ledger_exists, migrate
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.open_tables import warehouse_of

_MOST_NAMED = 20


def against_ledger(db: Database, verification: Verification) -> Verification:
    """Compare the sealed digest, and the fingerprints of the run's partitions that are still the published ones."""
    gate_run_id = verification.gate_run_id
    if gate_run_id is None:
        return verification
    seals = db.rows("evidence/find_seal.sql", gate_run_id=gate_run_id) if ledger_exists(db) else []
    compared = 0
    if not seals:
        damage = [f"The ledger in {db.profile.address} has no sealed run {gate_run_id}."]
    elif seals[0]["evidence_digest"] != verification.evidence_digest:
        damage = [f"The ledger sealed another bundle for this run, with digest {seals[0]['evidence_digest']}."]
    else:
        compared, damage = _compare_rows(db, gate_run_id, Sql(seals[0]["published_relation"]), seals[0]["timezone"])
    return verification.model_copy(update={"damage": verification.damage + damage, "partitions_compared": compared})


def _compare_rows(db: Database, gate_run_id: str, published: Sql, timezone: str) -> tuple[int, list[str]]:
    migrate(db)
    publications = db.rows(
        "select * from {{ ledger }}.publication where gate_run_id = {{ gate_run_id }}", gate_run_id=gate_run_id
    )
    if not publications:
        return 0, []
    [publication] = publications
    warehouse = warehouse_of(db)
    columns = warehouse.columns_of(published)
    covered = as_now_named([Column(**column) for column in publication["columns"]], columns or [])
    if covered is None:
        return 0, [f"{published} no longer has every judged column, so its rows cannot be compared."]
    batch_ids = db.column(
        "select batch_id from {{ ledger }}.batch_publication where publication_id = {{ id }}",
        id=publication["publication_id"],
    )
    with warehouse.reading_published(published, batch_ids, covered, timezone) as holdings:
        partitions = db.rows(
            "evidence/compare_published.sql",
            feed=publication["feed"],
            gate_run_id=gate_run_id,
            publication_id=publication["publication_id"],
            holdings=holdings,
        )
    damage = [
        "The published rows of {tenant_id} on {business_date} in batch {batch_id} are not the judged ones.".format(
            **row
        )
        for row in partitions
        if not row["intact"]
    ]
    more = [f"Nor are those of {len(damage) - _MOST_NAMED} more partitions."] if damage[_MOST_NAMED:] else []
    return len(partitions), damage[:_MOST_NAMED] + more
