"""The ledger's codes and times, for a reader who has not seen the manual."""

from collections.abc import Mapping, Sequence

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.reporting.incidents import Incident, OpenFinding
from partition_gate_dagster.reporting.take_backs import TakeBack
from partition_gate_dagster.text import counted

MEANINGS = {
    "MANIFEST_MISSING": "no manifest has been supplied",
    "MULTIPLE_MANIFEST_REVISIONS": "the manifest has several revisions, and none is chosen",
    "MANIFEST_REVISION_MISMATCH": "the manifest's revision is not the authorized one",
    "MANIFEST_NOT_AUTHORIZED": "nobody has authorized the manifest",
    "MANIFEST_ALTERED": "the manifest changed under the same revision",
    "ROSTER_CHANGED": "the roster was edited for a day that had already been judged",
    "PARTITION_ALREADY_PUBLISHED": "another batch has already published this partition",
    "DUPLICATE_MANIFEST_KEY": "the manifest declares this partition more than once",
    "NEGATIVE_EXPECTED_COUNT": "the manifest declares a negative row count",
    "ZERO_NOT_AUTHORIZED": "the manifest declares no rows, but does not allow an empty partition",
    "POSITIVE_COUNT_MARKED_EMPTY": "the manifest declares rows, but marks the partition as empty",
    "MANIFEST_NULL_FIELD": "a line of the manifest lacks a value",
    "STALE": "the newest rows are too old",
    "NO_TIMESTAMP": "nothing with a load time has arrived",
    "FUTURE_TIMESTAMP": "a load time is in the future",
    "MISSING_DELIVERY": "rows were declared, and none has arrived",
    "ROW_COUNT_MISMATCH": "more or fewer rows arrived than were declared",
    "DECLARED_ZERO_HAS_ROWS": "it was declared empty, but rows arrived",
    "UNEXPECTED_PARTITION": "rows arrived that the manifest does not declare",
    "ZERO_COMPLETION_MISSING": "it was declared empty, and no completion confirms that",
    "ZERO_NOT_COMPLETE": "it was declared empty, and its completion says that it is unfinished",
    "ZERO_COMPLETION_WRONG_REVISION": "it was declared empty, and its completion is for another revision",
    "ZERO_COMPLETION_NONZERO_COUNT": "it was declared empty, and its completion counts rows",
    "NOT_COMPLETE": "its completion says that it is unfinished",
    "COMPLETION_WRONG_REVISION": "its completion is for another revision",
    "COMPLETION_COUNT_MISMATCH": "its completion and the manifest give different counts",
    "COMPLETION_MISSING": "the producer has sent no completion",
    "CONTROL_TOTAL_MISMATCH": "the rows do not add up to the declared total",
    "ROWS_REMOVED": "published rows have gone from the landing table, and the producer has not stated the new count",
    "LOW_VOLUME": "far fewer rows arrived than the estimate from earlier weeks, and no completion states the count",
    "DELIVERY_INCOMPLETE": "another table of the same delivery does not pass",
    "WITHDRAWN": "these very rows were withdrawn",
    "DUPLICATE_KEY": "rows share a key",
    "NULL_KEY": "rows lack a tenant, a business date or a key",
    "NULL_LOADED_AT": "rows lack a load time",
    "ROW_TEST_FAILED": "one of the project's own dbt tests failed",
}


def moment(written: str) -> str:
    """Shorten the ledger's ISO timestamp, which is in UTC, to the minute."""
    return f"{written[:10]} {written[11:16]} UTC" if written[10:11] == "T" else written


def span(seconds: float) -> str:
    """Write a length of time in its two largest units."""
    minutes = round(abs(seconds) / 60)
    days, hours = divmod(minutes // 60, 24)
    parts = [(days, "d"), (hours, "h")] if days else [(hours, "h"), (minutes % 60, "m")]
    return " ".join(f"{count:,}{unit}" for count, unit in parts if count) or f"{abs(seconds):.0f}s"


def counts(declared: int | None, landed: int | None) -> str:
    if landed is None:
        return ""
    if declared is None or landed > declared:
        return f"{landed:,} landed, {'none' if declared is None else format(declared, ',')} declared"
    return f"{landed:,} of {declared:,} landed"


def usual(rows: int | None) -> str:
    return "" if rows is None else f"usually about {rows:,} (an estimate)"


def decided(decision: str) -> str:
    return f"{decision} (history from before the gate, not verified)" if decision == Decision.ADOPT else decision


def totals(declared: Mapping[str, str | None] | None, landed: Mapping[str, str] | None) -> str:
    """Write control totals as counts are written. The sums are text, and stay as the database gave them."""
    return "; ".join(
        f"{name} {(landed or {}).get(name) or 0}" + (", none declared" if total is None else f" of {total}")
        for name, total in (declared or {}).items()
    )


def tenants(names: Sequence[str]) -> str:
    return counted(len(names), "tenant") if len(names) > 5 else ", ".join(names)


def feeds(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def taken_back(one: TakeBack) -> str:
    rows, whose = counted(one.row_count, "row"), tenants(one.tenant_ids) or "no tenant"
    did = {
        "withdrawal": f"withdrew {rows} of batch {one.batch_id} ({whose})",
        "lifting": f"lifted the withdrawal from batch {one.batch_id} ({whose})",
        "erasure": f"erased tenant {whose} and its {rows}",
    }
    return f"{one.signed_by} {did[one.kind]} at {one.happened_at:%Y-%m-%d %H:%M} UTC: {one.reason}"


def detail(finding: OpenFinding) -> str:
    """The detail of LOW_VOLUME already gives the usual size, with the dates behind it."""
    estimate = "" if finding.reason == "LOW_VOLUME" else usual(finding.usual_row_count)
    return "; ".join(filter(None, [estimate, finding.detail]))


def note(finding: OpenFinding) -> str:
    """Say what the reason and the counts do not."""
    ended = f"waiver {finding.ended_waiver_id} has ended" if finding.ended_waiver_id else None
    return "; ".join(filter(None, [detail(finding), ended, None if finding.overdue else "not yet due"]))


def named(batch_id: str | None) -> str:
    return "The feed as a whole" if batch_id is None else f"Batch {batch_id}"


def headline(incident: Incident) -> str:
    subject = named(incident.batch_id)
    if incident.decision is Decision.UNKNOWN:
        return f"{subject}: UNKNOWN. It could not be judged."
    tenants = f" for {counted(incident.tenant_count, 'tenant')}" if incident.tenant_count else ""
    return f"{subject}: {incident.decision}, with {counted(incident.finding_count, 'finding')}{tenants}."


def brief(incident: Incident) -> str:
    """Describe an incident in a list of several feeds' incidents."""
    subject = "the whole feed" if incident.batch_id is None else f"batch {incident.batch_id}"
    whose = f" for {tenants(incident.tenant_ids)}" if incident.tenant_ids else ""
    return f"{subject}: {incident.decision}{whose}"


def finding_line(finding: OpenFinding, *remarks: str | None) -> str:
    where = [finding.subject[:100], finding.business_date or finding.batch_id]
    facts = [finding.reason, counts(finding.expected_row_count, finding.observed_row_count), *remarks]
    return f"{' '.join(filter(None, where))}: {', '.join(filter(None, facts))}"


def against_deadline(seconds_late: float) -> str:
    return f"{span(seconds_late)} {'late' if seconds_late > 0 else 'early'}"


def explained(reason: str) -> str:
    return f"{reason}: {MEANINGS[reason]}" if reason in MEANINGS else reason
