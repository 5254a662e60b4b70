"""One feed's part in a gate run. gate_run.py calls its steps, in the order in which they stand here."""

import platform
import secrets
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from partition_gate_dagster.evidence import bundle, layout, store
from partition_gate_dagster.evidence.decision import DECISION_VERSION, may_publish
from partition_gate_dagster.evidence.records import FORMAT_VERSION, BatchReport, Publication, Receipt, RunRecord
from partition_gate_dagster.gate import selection
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.holdings import holdings_around, judged_partitions
from partition_gate_dagster.gate.measurement import Measurer
from partition_gate_dagster.gate.plan import Plan
from partition_gate_dagster.gate.planner import Holding, Judged, plan_publication
from partition_gate_dagster.gate.publication import Change, summaries
from partition_gate_dagster.gate.refusals import record_refusals
from partition_gate_dagster.ledger.batch_partition import BatchPartition, as_table
from partition_gate_dagster.project.digests import versions
from partition_gate_dagster.warehouses.keys import Move

_JUDGEMENT_FIELDS = {
    *("gate_run_id", "feed", "batch_id", "manifest_revision", "final_decision", "problems"),
    *("manifest_verdict", "freshness_verdict", "completeness_verdict", "rows_verdict"),
}


class FeedRun:
    def __init__(self, context: Context, batch_ids: list[str], alarms: list[str], earlier: list[BatchReport]) -> None:
        """`earlier` is what the same command has decided already."""
        self.id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self.context, self.db, self.tables, self.batch_ids = context, context.session.db, context.tables, batch_ids
        self._feed, self._request, self._alarms, self._earlier = context.tables.feed, context.request, alarms, earlier
        self.receipts: list[Receipt] = []
        # Batches that share a partition with an earlier one of this run. They are judged in the next run.
        self.deferred: list[str] = []
        self.judged: list[Judged] = []
        self.holdings: list[Holding] = []
        # The batches for which `judged` and `holdings` have been read.
        self._read: set[str] = set()
        self.change = Change(self.tables, Plan())
        self.evidence: str | None = None
        self._publications: dict[str | None, Publication] = {}
        self._to_repeat: set[str] = set()

    def prepare(self, scratch: Path) -> None:
        """Record the run, and run the dbt commands that must come before the pin."""
        self._folder = scratch / "bundle"
        self._folder.mkdir(parents=True)
        asked = {"settings": self._feed.settings.as_json(), "thresholds": self._feed.thresholds}
        with self.db.transaction():
            self._started_at = self.db.value(
                "gate/start_run.sql",
                gate_run_id=self.id,
                feed=self._feed.name,
                request=self._request,
                gate_sql_revision=self.context.gate_sql_revision,
                plan=asked,
            )
            if adoption := self._request.adoption:
                self.db.execute(
                    "insert into {{ ledger }}.adoption (gate_run_id, adopted_to, adopted_by, reason)"
                    " values ({{ gate_run_id }}, {{ adopted_to }}, {{ adopted_by }}, {{ reason }})",
                    gate_run_id=self.id,
                    **adoption.model_dump(),
                )
        self._measurer = Measurer(self.context, self.id, self.batch_ids, self._folder)
        self._measurer.prepare()

    def measure(self, snapshot: str) -> None:
        self._snapshot = snapshot
        audited = self._request.audit_only and self._feed.settings.overlap != "append"
        assumed = [batch for batch in self._earlier if audited and batch.final_decision.lets_out]
        self._measurement = self._measurer.measure(self._alarms, assumed)

    def decide(self) -> None:
        """Write the bundle's files, and work the receipts out from them, as `verify` will."""
        folder = self._folder
        (folder / layout.RUN).unlink(missing_ok=True)
        bundle.export_ledger(self.db, folder, self._feed.name, self.id, self.batch_ids)
        bundle.write_row_tests(folder, self._measurement.row_tests)
        record = self._run_record()
        (folder / layout.RUN).write_bytes(b"".join(bundle.document(record)))
        self.receipts = []
        self._decided = bundle.receipts_from(folder, record)
        self.receipts, self.deferred = self._decided.receipts, self._decided.deferred

    def plan(self) -> None:
        passing = [receipt for receipt in self.receipts if self.may_publish(receipt)]
        batch_ids = {str(receipt.batch_id) for receipt in passing}
        if not batch_ids <= self._read:
            self.judged = judged_partitions(self.db, self.id, batch_ids, self._measurement.judging.followed)
            self.holdings = holdings_around(self.db, self.tables, self.id, batch_ids)
            self._read = batch_ids
        adopting = self._request.adoption is not None
        plan = plan_publication(passing, self.judged, self.holdings, self._feed.settings, adopting=adopting)
        written = {partition.batch_id for partition, entry in plan.writes.items() if entry.contents.row_count}
        landed = sum(receipt.observed_row_count or 0 for receipt in passing if receipt.batch_id in written)
        all_landed = landed == sum(entry.contents.row_count for entry in plan.writes.values())
        self.change = Change(self.tables, plan, self.id, all_landed)

    @property
    def moves(self) -> list[Move]:
        return self._measurement.judging.moves

    def repeated_keys(self) -> list[tuple[BatchPartition, BatchPartition]]:
        """Return the pairs of partitions that share a landed key, among the batches that are planned to go out."""
        batch_ids, keys = set(self.change.plan.batches), self.tables.keys
        return (
            keys.repeats(batch_ids) if keys and self._feed.settings.key_scope == "feed" and len(batch_ids) > 1 else []
        )

    def may_publish(self, receipt: Receipt) -> bool:
        """`adopt` publishes whole batches only, whatever `publish` says."""
        return may_publish(receipt, "batch" if self._request.adoption else self._feed.settings.publish)

    def seal(self) -> None:
        """Store the bundle and record the judgements. With no bundle, every decision is UNKNOWN."""
        feed, project = self._feed, self.context.session.project
        bundle.complete(self._folder, self._decided)
        location = store.bundle_location(project.directory, feed.settings.evidence, feed.name, self.id)
        try:
            store.deposit(self._folder, location)
        except store.EvidenceError as error:
            self.receipts = [receipt.undecided(str(error)) for receipt in self.receipts]
            self.change = Change(self.tables, Plan())
        else:
            self.evidence = location
        with self.db.transaction():
            if self.evidence:
                digest = bundle.sha256(self._folder / layout.SUMS)
                self.db.execute(
                    "insert into {{ ledger }}.seal (gate_run_id, evidence, evidence_digest)"
                    " values ({{ gate_run_id }}, {{ evidence }}, {{ evidence_digest }})",
                    gate_run_id=self.id,
                    evidence=location,
                    evidence_digest=digest,
                )
            self._record(self.receipts, with_acceptances=True)
            if not self._request.audit_only:
                record_refusals(self.db, feed, self.id, self.receipts)

    def published(self, publication_id: int) -> None:
        self._publications = summaries(self.change.plan, publication_id)

    def failed_to_publish(self, problem: str, *, worth_repeating: bool) -> None:
        undone = self.change.plan.batches
        self.receipts = [one.undecided(problem) if one.batch_id in undone else one for one in self.receipts]
        if worth_repeating:
            self._to_repeat = set(undone)
        if not self.db.closed:
            self._record([receipt for receipt in self.receipts if receipt.batch_id in undone], with_acceptances=False)

    def reports(self) -> list[BatchReport]:
        """A batch with nothing left to judge, as after a purge, is reported only if named or already reported."""
        reported = {batch.batch_id for batch in self._earlier}
        unasked = set(self._measurement.judging.left_alone) - set(self._request.batch_ids) - reported
        return [
            BatchReport(**dict(one), evidence=self.evidence, publication=self._publications.get(one.batch_id))
            for one in self.receipts
            if not (one.batch_id in unasked and one.final_decision.lets_out)
        ]

    def unreadable_batches(self) -> list[str]:
        if self._measurement.counted or self.context.obstacles or len(self.batch_ids) + len(self._alarms) < 2:
            return []
        return selection.unreadable_batches(self.tables.inputs, self.batch_ids)

    def overtaken_batches(self) -> set[str]:
        """Return the batches to judge again, because of what this run published or because a waiver ended."""
        if not self._publications or self._feed.settings.overlap != "replace":
            return self._to_repeat
        dropped = [one.partition for one in self.change.plan.removals.values() if one.cause == "dropped"]
        owed_again = (
            self.db.column("gate/owed_again.sql", feed=self._feed.name, listed=as_table(dropped)) if dropped else []
        )
        overtaken = self.db.column("gate/overtaken_batches.sql", gate_run_id=self.id) if self.batch_ids[1:] else []
        return {*owed_again, *overtaken}

    def _run_record(self) -> RunRecord:
        db, feed, request, measurement = self.db, self._feed, self._request, self._measurement
        rivals = []
        if feed.settings.overlap != "append" and len(self.batch_ids) > 1 and not request.adoption:
            rivals = db.column(
                "gate/rival_batches.sql", gate_run_id=self.id, replaces=feed.settings.overlap == "replace"
            )
        [server] = db.rows("ledger/server.sql")
        return RunRecord(
            format_version=FORMAT_VERSION,
            gate_run_id=self.id,
            feed=feed.name,
            command=request.command,
            audit_only=request.audit_only,
            automatic=request.automatic,
            adoption=request.adoption,
            started_at=self._started_at,
            database_role=server["database_role"],
            batch_ids=[*self.batch_ids, *([None] if self._alarms else [])],
            requested_revision=request.revision,
            gate_sql_revision=self.context.gate_sql_revision,
            published_relation=feed.published.label,
            settings=feed.settings.as_json() | {"loaded_at_field": feed.loaded_at},
            thresholds=feed.thresholds,
            environment={
                "python": platform.python_version(),
                **versions(self.context.session.project),
                "dagster": version("dagster"),
                "postgresql": server["version"],
                "server_timezone": server["timezone"],
            },
            required_tests=measurement.required_tests,
            invocations=measurement.invocations,
            rivals=rivals,
            problems=measurement.problems,
            artifacts=bundle.digests(self._folder),
            snapshot=self._snapshot,
            last_tested_finding=measurement.last_tested_finding,
            decision_version=DECISION_VERSION,
            followed_batch_ids=measurement.judging.followed,
            adopted_batch_ids=measurement.judging.adopted,
        )

    def _record(self, receipts: list[Receipt], *, with_acceptances: bool) -> None:
        accepted = [f for receipt in receipts for f in receipt.findings if f.accepted_by and with_acceptances]
        self.db.execute(
            "gate/record_judgements.sql",
            judgements=[receipt.model_dump(include=_JUDGEMENT_FIELDS) for receipt in receipts],
            acceptances=[
                {"finding_id": f.finding_id, "accepted_by": f.accepted_by, "waiver_id": f.waiver_id} for f in accepted
            ],
        )
