"""Whether a refusal could come out differently now. Sensors and schedules judge it again only if it could."""

from collections.abc import Collection
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Decision, Receipt
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.interface import Inputs

# A user's test can read any table, and the census does not say how far in the future a load time is.
_NOT_IN_THE_DIGEST = ("ROW_TEST_FAILED", "FUTURE_TIMESTAMP")
# Under `key_scope: feed`, these depend on other batches' landing rows.
_ABOUT_OTHER_BATCHES = ("ROWS_REMOVED", "DUPLICATE_KEY")


class Refusal(NamedTuple):
    """A batch's standing refusal, against the manifest, the completions, the ledger and the clock as they are now."""

    batch_id: str
    gate_sql_revision: str
    grounds_have_changed: bool
    # The digest covers everything that it was judged on, apart from the landing rows and the code.
    is_complete: bool


def record_refusals(db: Database, feed: Feed, gate_run_id: str, receipts: list[Receipt]) -> None:
    """Store a digest of what each refused batch was judged on. sql/grounds.sql says what that is."""
    uncovered = _NOT_IN_THE_DIGEST + (_ABOUT_OTHER_BATCHES if feed.settings.key_scope == "feed" else ())
    is_complete = {
        receipt.batch_id: all(finding.reason not in uncovered for finding in receipt.open_findings)
        for receipt in receipts
        if receipt.batch_id is not None
        and receipt.final_decision not in (Decision.PUBLISH, Decision.ADOPT, Decision.UNKNOWN)
    }
    if is_complete:
        db.execute("gate/record_refusals.sql", **_values(feed), gate_run_id=gate_run_id, is_complete=is_complete)


def standing_refusals(db: Database, feed: Feed, inputs: Inputs, batch_ids: Collection[str]) -> list[Refusal]:
    """Leave out a batch whose standing judgement is not a refusal with a digest."""
    with inputs.reading(landing=False):
        controls = {"declared": inputs.declared(batch_ids), "completed": inputs.completed(batch_ids)}
        return [
            Refusal(**row) for row in db.rows("gate/refusals.sql", **_values(feed), **controls, batch_ids=batch_ids)
        ]


def _values(feed: Feed) -> dict[str, object]:
    limits = [limit for limit in (feed.warn_after, feed.error_after) if limit is not None]
    return {"feed": feed.name, "settings": feed.settings, "age_limits": limits}
