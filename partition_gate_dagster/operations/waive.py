"""Waivers: named, expiring acceptance of particular findings."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from partition_gate_dagster.durations import parse_duration
from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.evidence.records import Finding, Receipt, Waiver
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.request import Progress, Request, silent
from partition_gate_dagster.gate.runner import run_in_session
from partition_gate_dagster.gate.session import Session, feed_session, open_session
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.operations.signatures import require_consumer, require_signature
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

_LONGEST = timedelta(days=36500)


class Selection(NamedTuple):
    batch_id: str
    tenants: Collection[str] = ()
    business_date: date | None = None

    def covers(self, finding: Finding) -> bool:
        """DELIVERY_INCOMPLETE is never waived, so that no waiver can part a feed from the others of its delivery."""
        return (
            finding.accepted_by in (None, "waiver")
            and finding.reason != "DELIVERY_INCOMPLETE"
            and (not self.tenants or finding.tenant_id in self.tenants)
            and (self.business_date is None or finding.business_date == self.business_date.isoformat())
        )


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
    selection = Selection(batch_id, tenants, business_date)
    [waiver] = waive_all(project, [feed], selection, by=by, reason=reason, expires=expires, progress=progress).values()
    return waiver


def waive_all(
    project: Project,
    feeds: list[Feed],
    selection: Selection,
    *,
    by: str,
    reason: str,
    expires: str,
    progress: Progress = silent,
) -> dict[str, Waiver]:
    """Give a waiver to each of the feeds that has a finding in the selection, all or none. Return them by feed."""
    for feed in feeds:
        require_consumer(feed, "waive", by, reason)
    end, batch_id = _parse_expiry(expires, feeds[0].settings.timezone), selection.batch_id
    accepted: dict[str, list[Finding]] = {}

    def choose(receipts: list[Receipt]) -> None:
        """This comes before the audit is sealed, so a waiver that is refused leaves no judgement behind."""
        audited = [receipt for receipt in receipts if receipt.batch_id == batch_id]
        if problems := [problem for receipt in audited for problem in receipt.problems]:
            raise GateError(f"Batch {batch_id} cannot be judged, so nothing was waived. {' '.join(problems)}")
        selected = {receipt.feed: list(filter(selection.covers, receipt.findings)) for receipt in audited}
        _require_waivable(selection, [finding for findings in selected.values() for finding in findings])
        for name, findings in selected.items():
            accepted[name] = [finding for finding in findings if finding.verdict != "manifest"]

    with open_session(project, feeds, progress) as session:
        db = session.db
        now = db.rows("ledger/server.sql")[0]["clock"]
        if isinstance(end, datetime) and not now < end < now + _LONGEST:
            raise UsageError(f"--expires {expires} is {'in the past' if end <= now else 'over 100 years away'}.")
        _require_known(session, selection)
        audit = run_in_session(session, Request(batch_ids=(batch_id,), audit_only=True), before_sealing=choose)
        with db.transaction():
            waiver_ids = {
                batch.feed: db.value(
                    "operations/waive.sql",
                    feed=batch.feed,
                    batch_id=batch_id,
                    revision=batch.manifest_revision,
                    by=by,
                    reason=reason,
                    lasts=end if isinstance(end, timedelta) else None,
                    expires_at=end,
                    finding_ids=[finding.finding_id for finding in accepted[batch.feed]],
                )
                for batch in audit.batches
                if batch.batch_id == batch_id and accepted[batch.feed]
            }
        if not waiver_ids:
            raise _nothing_to_waive(batch_id, ())
        return {name: _find(db, name, waiver_id) for name, waiver_id in waiver_ids.items()}


def revoke_waiver(project: Project, feed: Feed, waiver_id: int, by: str, reason: str) -> Waiver:
    """End a waiver now. Its findings reopen, and published rows stay."""
    require_signature(by, reason)
    with feed_session(project, feed) as db:
        waiver = _find(db, feed.name, waiver_id)
        if waiver.state != "active":
            raise UsageError(f"Waiver {waiver_id} is already {waiver.state}.")
        db.execute(
            "insert into {{ ledger }}.waiver_revocation (waiver_id, revoked_by, reason)"
            " values ({{ waiver_id }}, {{ by }}, {{ reason }})",
            waiver_id=waiver_id,
            by=by,
            reason=reason,
        )
        return _find(db, feed.name, waiver_id)


def list_waivers(db: Database, feed: str) -> list[Waiver]:
    return [Waiver(**row) for row in db.rows("ledger/waivers.sql", feed=feed)]


def _find(db: Database, feed: str, waiver_id: int) -> Waiver:
    for waiver in list_waivers(db, feed):
        if waiver.waiver_id == waiver_id:
            return waiver
    raise UsageError(f"Feed `{feed}` has no waiver {waiver_id}. `partition-gate waive --list --all` shows them.")


def _require_known(session: Session, selection: Selection) -> None:
    """Refuse a mistyped selection before any run is recorded for it."""
    db, batch_id, known = session.db, selection.batch_id, []
    for tables in session.feeds:
        feed, inputs = tables.feed, tables.inputs
        build_control_models(session.project, feed, db)
        try:
            with inputs.reading():
                queries = {"declared": inputs.declared([batch_id]), "landed": inputs.landed([batch_id])}
                known += db.rows("operations/partitions_of_batch.sql", feed=feed.name, batch_id=batch_id, **queries)
        except WarehouseError as error:
            raise GateError(f"Batch {batch_id} cannot be judged, so nothing was waived. {error}") from None
    if not known:
        name = session.feeds[0].feed.name
        raise UsageError(f"Feed `{name}` has no batch {batch_id}: it is not declared, landed or published.")
    dated = {row["tenant_id"] for row in known if selection.business_date in (None, row["business_date"])}
    if not dated or set(selection.tenants) - dated:
        raise _nothing_to_waive(batch_id, set(selection.tenants) - dated)


def _nothing_to_waive(batch_id: str, tenants: Collection[str]) -> UsageError:
    tenant = f" for tenant {min(tenants)}" if tenants else ""
    return UsageError(f"Batch {batch_id} has no finding to waive{tenant} in that selection.")


def _require_waivable(selection: Selection, selected: list[Finding]) -> None:
    waivable = [finding for finding in selected if finding.verdict != "manifest"]
    if selected and not waivable:
        raise UsageError(
            f"{selected[0].reason} is a manifest finding, and those cannot be waived. "
            "Have the manifest corrected, or use `partition-gate authorize`."
        )
    # A misspelt tenant must not leave its owner believing that the gap is covered.
    unmatched = set(selection.tenants) - {finding.tenant_id or "" for finding in waivable}
    if unmatched or not waivable:
        raise _nothing_to_waive(selection.batch_id, unmatched)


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
