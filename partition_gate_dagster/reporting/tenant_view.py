"""What a tenant's report may show. Each record is cut down to the fields listed here before the page sees it.

The lists hold only the gate's own codes, and the tenant's own name, dates, times and counts. They hold no text that a
person or a producer wrote, because it may name another tenant: no reason, signature, error, detail or batch id.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.deliveries import Delivery
from partition_gate_dagster.reporting.incidents import OpenFinding, open_findings
from partition_gate_dagster.reporting.partitions import Mark
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.take_backs import standing_take_backs

_OF_A_FINDING = (
    "tenant_id",
    "business_date",
    "reason",
    "expected_row_count",
    "observed_row_count",
    "delivery_deadline",
)
_OF_A_TAKE_BACK = ("kind", "tenant_ids", "row_count", "happened_at")
_OF_A_WAIVER = ("tenant_ids", "reasons", "expires_at")


def tenant_records(
    db: Database, feed: RecordedFeed, scope: Scope, deliveries: Mapping[str, Sequence[Delivery]]
) -> dict[str, Any]:
    findings = open_findings(db, feed, scope)[0]
    own = [
        _only(_OF_A_FINDING, vars(finding)) | {"note": _note(finding)}
        for finding in findings
        if finding.tenant_id in scope.tenants
    ]
    of_the_feed = [_code_only(None, None, one.reason, "about the whole feed") for one in findings if not one.batch_id]
    listed = [*of_the_feed, *own, *_of_their_batches(deliveries)]
    listed.sort(key=lambda finding: finding["business_date"] or "9999", reverse=True)
    waivers = db.rows("reporting/active_waivers.sql", feed=feed.name, scope=scope)
    return {
        "incidents": [],
        "findings": listed,
        "finding_count": len(listed),
        "waivers": [_only(_OF_A_WAIVER, row) for row in waivers],
        "take_backs": [_only(_OF_A_TAKE_BACK, vars(one)) for one in standing_take_backs(db, feed.name, scope)],
    }


def _of_their_batches(deliveries: Mapping[str, Sequence[Delivery]]) -> Iterable[Row]:
    """A finding with no tenant may count another tenant's rows, so only its code is given."""
    for tenant, listed in deliveries.items():
        held = {(one.day, reason) for one in listed if one.mark <= Mark.WITHDRAWN for reason in one.batch_reasons}
        for day, reason in sorted(held):
            yield _code_only(tenant, date.fromordinal(day).isoformat(), reason, "about the batch that it came in")


def _note(finding: OpenFinding) -> str:
    return "; ".join(filter(None, [wording.usual(finding.usual_row_count), "" if finding.overdue else "not yet due"]))


def _code_only(tenant: str | None, day: str | None, reason: str, note: str) -> Row:
    return dict.fromkeys(_OF_A_FINDING) | {"tenant_id": tenant, "business_date": day, "reason": reason, "note": note}


def _only(fields: Sequence[str], record: Mapping[str, Any]) -> Row:
    return {name: record[name] for name in fields}
