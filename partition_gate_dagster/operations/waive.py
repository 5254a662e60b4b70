"""Waivers: named, expiring acceptance of particular findings."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from partition_gate_dagster.durations import parse_duration
from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.evidence.records import Decision, Finding, Receipt, Waiver
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.request import Progress, Request, silent
from partition_gate_dagster.gate.runner import run_in_session
from partition_gate_dagster.gate.session import Session, feed_session, open_session
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.operations.signatures import require_consumer, require_signature
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

_LONGEST = timedelta(days=36500)


def waive(
    project: Project,
    feed: Feed,
    batch_id: str,
    *,
    tenants: Collection[str] = (),
    business_date: date | None = None,
    by: str,
    reason: str,
    expires: str,
    progress: Progress = silent,
) -> Waiver:
    """Audit the batch, and accept the selection's findings exactly as that audit found them."""
    require_consumer(feed, "waive", by, reason)
    end = _parse_expiry(expires, feed.settings.timezone)
    accepted: list[Finding] = []

    def choose(receipts: list[Receipt]) -> None:
        """This comes before the audit is sealed, so a waiver that is refused leaves no judgement behind."""
        [batch] = receipts
        if batch.final_decision is Decision.UNKNOWN:
            raise GateError(f"Batch {batch_id} cannot be judged, so nothing was waived. {' '.join(batch.problems)}")
        selected = [
            finding
            for finding in batch.findings
            if finding.accepted_by in (None, "waiver")
            and (not tenants or finding.tenant_id in tenants)
            and (business_date is None or finding.business_date == business_date.isoformat())
        ]
        accepted.extend(_waivable(batch_id, selected, tenants))

    # The feed is audited alone, so that no waiver can part it from the others of its delivery.
    with open_session(project, [feed], progress) as session:
        db = session.db
        now = db.rows("ledger/server")[0]["clock"]
        if isinstance(end, datetime) and not now < end < now + _LONGEST:
            raise UsageError(f"--expires {expires} is {'in the past' if end <= now else 'over 100 years away'}.")
        _require_known(session, batch_id, tenants, business_date)
        audit = Request(batch_ids=(batch_id,), audit_only=True)
        [batch] = run_in_session(session, audit, before_sealing=choose).batches
        waiver_id = db.value(
            "operations/waive",
            feed=feed.name,
            batch_id=batch_id,
            revision=batch.manifest_revision,
            by=by,
            reason=reason,
            lasts=end if isinstance(end, timedelta) else None,
            expires_at=end,
            finding_ids=[finding.finding_id for finding in accepted],
        )
        return _find(db, feed.name, waiver_id)


def revoke_waiver(project: Project, feed: Feed, waiver_id: int, by: str, reason: str) -> Waiver:
    """End a waiver now. Its findings reopen, and published rows stay."""
    require_signature(by, reason)
    with feed_session(project, feed) as db:
        waiver = _find(db, feed.name, waiver_id)
        if waiver.state != "active":
            raise UsageError(f"Waiver {waiver_id} is already {waiver.state}.")
        db.execute("operations/revoke_waiver", waiver_id=waiver_id, by=by, reason=reason)
        return _find(db, feed.name, waiver_id)


def list_waivers(db: Database, feed: str) -> list[Waiver]:
    return [Waiver(**row) for row in db.rows("ledger/waivers", feed=feed)]


def _find(db: Database, feed: str, waiver_id: int) -> Waiver:
    for waiver in list_waivers(db, feed):
        if waiver.waiver_id == waiver_id:
            return waiver
    raise UsageError(f"Feed `{feed}` has no waiver {waiver_id}. `partition-gate waive --list --all` shows them.")


def _require_known(session: Session, batch_id: str, tenants: Collection[str], business_date: date | None) -> None:
    """Refuse a mistyped selection before any run is recorded for it."""
    db, feed, inputs = session.db, session.feeds[0].feed, session.feeds[0].inputs
    build_control_models(session.project, feed, db)
    try:
        with inputs.reading():
            queries = {"declared": inputs.declared([batch_id]), "landed": inputs.landed([batch_id])}
            known = db.rows("operations/partitions_of_batch", feed=feed.name, batch_id=batch_id, **queries)
    except WarehouseError as error:
        raise GateError(f"Batch {batch_id} cannot be judged, so nothing was waived. {error}") from None
    if not known:
        raise UsageError(f"Feed `{feed.name}` has no batch {batch_id}: it is not declared, landed or published.")
    dated = {row["tenant_id"] for row in known if business_date in (None, row["business_date"])}
    if not dated or set(tenants) - dated:
        raise _nothing_to_waive(batch_id, set(tenants) - dated)


def _nothing_to_waive(batch_id: str, tenants: Collection[str]) -> UsageError:
    tenant = f" for tenant {min(tenants)}" if tenants else ""
    return UsageError(f"Batch {batch_id} has no finding to waive{tenant} in that selection.")


def _waivable(batch_id: str, selected: list[Finding], tenants: Collection[str]) -> list[Finding]:
    waivable = [finding for finding in selected if finding.verdict != "manifest"]
    if selected and not waivable:
        raise UsageError(
            f"{selected[0].reason} is a manifest finding, and those cannot be waived. "
            "Have the manifest corrected, or use `partition-gate authorize`."
        )
    # A misspelt tenant must not leave its owner believing that the gap is covered.
    unmatched = set(tenants) - {finding.tenant_id or "" for finding in waivable}
    if unmatched or not waivable:
        raise _nothing_to_waive(batch_id, unmatched)
    return waivable


def _parse_expiry(text: str, timezone: str) -> datetime | timedelta:
    try:
        return parse_duration(text)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(
            f"--expires {text} is neither a duration (90s, 24h) nor a timestamp (2026-09-24T12:00+02:00)."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))
