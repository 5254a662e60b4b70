"""One gate run: measure, decide, seal, record, publish."""

import platform
import secrets
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence import bundle, layout, store
from partition_gate_dagster.evidence.decision import may_publish
from partition_gate_dagster.evidence.records import FORMAT_VERSION, BatchReport, Receipt, Receipts, RunRecord
from partition_gate_dagster.gate.measurement import Measurement, Measurer
from partition_gate_dagster.gate.publication import Outcome, publish
from partition_gate_dagster.gate.request import Progress, Request
from partition_gate_dagster.gate.selection import Selection
from partition_gate_dagster.ledger.database import PATIENCE_SECONDS, Database
from partition_gate_dagster.ledger.locks import lease
from partition_gate_dagster.project.digests import versions
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import literal, render
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.postgres.inputs import Inputs
from partition_gate_dagster.warehouses.postgres.published_table import align_columns, column_conflicts, keep_views

_CHANGED = "The input changed between judgement and publication, so nothing was published. Run again once it is still."
_JUDGEMENT_FIELDS = {
    *("gate_run_id", "feed", "batch_id", "manifest_revision", "final_decision", "problems"),
    *("manifest_verdict", "freshness_verdict", "completeness_verdict", "rows_verdict"),
}


@dataclass(frozen=True)
class Context:
    """What the gate runs of one command share. `db` holds the feed's lock."""

    project: Project
    feed: Feed
    db: Database
    request: Request
    gate_sql_revision: str
    # What makes every decision UNKNOWN before anything is measured.
    obstacles: list[str]
    progress: Progress


@dataclass(frozen=True)
class Result:
    gate_run_id: str
    counted: bool
    batches: list[BatchReport]
    deferred: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)


class GateRun:
    def __init__(self, context: Context, inputs: Inputs, selection: Selection, assumed: list[BatchReport]) -> None:
        """`assumed` are batches that an audit has passed, and whose partitions therefore count as taken."""
        self.id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self._context, self._inputs, self._selection, self._assumed = context, inputs, selection, assumed
        self._db, self._feed, self._request = context.db, context.feed, context.request

    def carry_out(self) -> Result:
        started_at = self._start()
        with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
            folder = Path(scratch) / "bundle"
            folder.mkdir()
            measurement = self._measure(folder)
            self._context.progress("Sealing the evidence")
            decided = self._assemble(folder, measurement, started_at)
            receipts, evidence = self._seal(folder, decided.receipts)
        outcome = Outcome()
        if evidence and not self._request.audit_only and not measurement.problems:
            receipts, outcome = self._publish(receipts)
        reports = [
            BatchReport(**dict(receipt), evidence=evidence, publication=outcome.published.get(receipt.batch_id))
            for receipt in receipts
        ]
        return Result(self.id, measurement.counted, reports, decided.deferred, outcome.changed)

    def _start(self) -> datetime:
        with self._db.transaction():
            started_at: datetime = self._db.value(
                "gate/start_run",
                gate_run_id=self.id,
                feed=self._feed.name,
                command=self._request.command,
                audit_only=self._request.audit_only,
                automatic=self._request.automatic,
                gate_sql_revision=self._context.gate_sql_revision,
                plan={} if self._context.obstacles else self._plan(),
            )
            if adoption := self._request.adoption:
                self._db.execute("gate/record_adoption", gate_run_id=self.id, **adoption.model_dump())
        return started_at

    def _plan(self) -> dict[str, Any]:
        """Say what dbt is to measure. Everything under `sql` is ready to be put into a statement."""
        arrays = {
            "batch_ids": self._selection.batch_ids,
            "alarms": self._selection.alarms,
            "assumed_run_ids": {batch.gate_run_id for batch in self._assumed},
            "assumed_batch_ids": [batch.batch_id for batch in self._assumed],
        }
        return {
            "settings": self._feed.settings.as_json(),
            "thresholds": self._feed.thresholds,
            "patience_seconds": PATIENCE_SECONDS,
            "lease_seconds": int(lease().total_seconds()),
            "sql": {
                **self._inputs.queries(self._selection.batch_ids),
                **{name: f"{literal(values)}::text[]" for name, values in arrays.items()},
                "feed": literal(self._feed.name),
                "revision": literal(self._request.revision),
                "key_columns": [f"key_{number + 1}" for number in range(len(self._inputs.landing.key))],
                "lockable": self._db.column("ledger/lockable_relations", relations=self._inputs.relations),
                "measuring_settings": render("ledger/measuring_settings", timezone=self._feed.settings.timezone),
            },
        }

    def _measure(self, folder: Path) -> Measurement:
        context, db, feed = self._context, self._db, self._feed
        if context.obstacles:
            return Measurement(problems=list(context.obstacles))
        publishing = not self._request.audit_only
        measurer = Measurer(context.project, feed, self._inputs.landing, self.id, self._selection.batch_ids, folder)
        measurement = measurer.measure(db, context.progress, publishing=publishing)
        failed = [result for result in measurement.row_tests if result.status == "fail"]
        with db.transaction():
            failures = [{"batch_id": result.batch_id, "detail": result.detail} for result in failed]
            db.execute("gate/record_row_test_failures", gate_run_id=self.id, failures=failures)
            if publishing and not self._request.adoption:
                method = "latest" if feed.settings.revisions == "latest" else "first seen"
                db.execute("gate/record_seen_revisions", feed=feed.name, gate_run_id=self.id, method=method)
        if publishing:
            measurement.problems += column_conflicts(db, feed, self._inputs.landing)
        return measurement

    def _assemble(self, folder: Path, measurement: Measurement, started_at: datetime) -> Receipts:
        db, feed, request, selection = self._db, self._feed, self._request, self._selection
        bundle.export_ledger(db, folder, feed.name, self.id, selection.batch_ids)
        bundle.write_row_tests(folder, measurement.row_tests)
        rivals = []
        if feed.settings.overlap != "append" and len(selection.batch_ids) > 1 and not request.adoption:
            replaces = feed.settings.overlap == "replace"
            rivals = db.column("gate/rival_batches", gate_run_id=self.id, replaces=replaces)
        [server] = db.rows("ledger/server")
        run = RunRecord(
            format_version=FORMAT_VERSION,
            gate_run_id=self.id,
            feed=feed.name,
            command=request.command,
            audit_only=request.audit_only,
            automatic=request.automatic,
            adoption=request.adoption,
            started_at=started_at,
            database_role=server["database_role"],
            batch_ids=[*selection.batch_ids, *([None] if selection.alarms else [])],
            requested_revision=request.revision,
            gate_sql_revision=self._context.gate_sql_revision,
            published_relation=feed.published.label,
            settings=feed.settings.as_json() | {"loaded_at_field": feed.loaded_at},
            thresholds=feed.thresholds,
            environment={
                "python": platform.python_version(),
                **versions(),
                "dagster": version("dagster"),
                "postgresql": server["version"],
                "server_timezone": server["timezone"],
            },
            required_tests=measurement.required_tests,
            invocations=measurement.invocations,
            rivals=rivals,
            problems=measurement.problems,
            artifacts=bundle.digests(folder),
        )
        return bundle.complete(folder, run)

    def _seal(self, folder: Path, receipts: list[Receipt]) -> tuple[list[Receipt], str | None]:
        """Store the bundle and record the judgements. With no bundle, every decision is UNKNOWN."""
        feed = self._feed
        location = store.bundle_location(self._context.project.directory, feed.settings.evidence, feed.name, self.id)
        try:
            store.deposit(folder, location)
        except store.EvidenceError as error:
            receipts = [receipt.undecided(str(error)) for receipt in receipts]
            self._record(receipts, with_acceptances=True)
            return receipts, None
        with self._db.transaction():
            digest = bundle.sha256(folder / layout.SUMS)
            self._db.execute("gate/record_seal", gate_run_id=self.id, evidence=location, evidence_digest=digest)
            self._record(receipts, with_acceptances=True)
        return receipts, location

    def _publish(self, receipts: list[Receipt]) -> tuple[list[Receipt], Outcome]:
        db, feed = self._db, self._feed
        ready = [r.batch_id for r in receipts if r.batch_id is not None and may_publish(r, feed.settings.publish)]
        outcome, problem = Outcome(), _CHANGED
        try:
            if ready:
                align_columns(db, feed, self._inputs.landing)
            keep_views(db, feed, self._inputs.controls)
            if ready:
                self._context.progress(f"Publishing {counted(len(ready), 'batch')}")
                outcome = publish(db, feed, self._inputs, self.id, ready)
            # A waiver that ended in the meantime leaves a passed batch uncleared: that too is judged again.
            passed = {r.batch_id for r in receipts if r.batch_id is not None and r.final_decision.lets_out}
            outcome = Outcome(outcome.published, sorted({*outcome.changed, *(passed - outcome.published.keys())}))
            undone = set(outcome.changed)
        except GateError as error:
            problem, undone = f"The publication failed, and changed nothing. {error}", set(ready)
            if db.closed:
                problem = f"{error} The publication went through whole or not at all; run again to see which."
        receipts = [receipt.undecided(problem) if receipt.batch_id in undone else receipt for receipt in receipts]
        if undone and not db.closed:
            self._record([receipt for receipt in receipts if receipt.batch_id in undone], with_acceptances=False)
        return receipts, outcome

    def _record(self, receipts: list[Receipt], *, with_acceptances: bool) -> None:
        accepted = [f for receipt in receipts for f in receipt.findings if f.accepted_by and with_acceptances]
        self._db.execute(
            "gate/record_judgements",
            judgements=[receipt.model_dump(include=_JUDGEMENT_FIELDS) for receipt in receipts],
            acceptances=[f.model_dump(include={"finding_id", "accepted_by", "waiver_id"}) for f in accepted],
        )
