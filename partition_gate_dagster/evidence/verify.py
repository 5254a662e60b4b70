"""Checks a bundle offline, by working its decisions out again."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from partition_gate_dagster.evidence import bundle, layout, store
from partition_gate_dagster.evidence.records import READABLE_FORMATS, Decision, Receipt, Record, RunRecord
from partition_gate_dagster.evidence.totals import totals_agree


class Verification(Record):
    """`verify --json`."""

    bundle: str
    gate_run_id: str | None = None
    feed: str | None = None
    evidence_digest: str | None = None
    # An audit publishes nothing, even where its decision is PUBLISH.
    audit_only: bool = False
    # What is altered, missing, added or out of place. If there is any, the receipts cannot be trusted.
    damage: list[str]
    batches: list[Receipt] = Field(default_factory=list)
    # Set by `--against-ledger`: how many published partitions were compared with their judged fingerprints.
    partitions_compared: int | None = None

    @property
    def exit_code(self) -> int:
        decisions = {batch.final_decision for batch in self.batches}
        if self.damage or Decision.UNKNOWN in decisions:
            return 1
        return 0 if decisions == {Decision.PUBLISH} else 20


def verify(location: str) -> Verification:
    with store.fetched(location) as folder:
        try:
            return _verify(folder, location)
        except (
            OSError,
            EOFError,
            zlib.error,
            ArithmeticError,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            cause = str(error).partition("\n")[0]
            return Verification(bundle=location, damage=[f"A file is not in the bundle's format: {cause}"])


def _verify(folder: Path, location: str) -> Verification:
    if odd := [path for path in folder.rglob("*") if path.is_symlink() or not (path.is_file() or path.is_dir())]:
        return Verification(bundle=location, damage=[f"{odd[0].relative_to(folder)} is not an ordinary file."])
    found = bundle.digests(folder)
    evidence_digest = found.pop(layout.SUMS, None)
    if damage := list(_check_sums(folder, found, evidence_digest)):
        return Verification(bundle=location, evidence_digest=evidence_digest, damage=damage)

    written = json.loads((folder / layout.RUN).read_bytes())
    if written["format_version"] not in READABLE_FORMATS:
        complaint = f"Its format version is {written['format_version']!r}, which this release cannot read."
        return Verification(bundle=location, evidence_digest=evidence_digest, damage=[complaint])
    run = RunRecord(**written)
    verification = partial(
        Verification, bundle=location, gate_run_id=run.gate_run_id, feed=run.feed, evidence_digest=evidence_digest
    )
    artifacts = {
        name: digest for name, digest in found.items() if name.removesuffix(".gz") not in (layout.RUN, layout.RECEIPTS)
    }
    if damage := [*_compare(run.artifacts, artifacts, layout.RUN), *_check_belonging(folder, run)]:
        return verification(damage=damage)

    derived = bundle.receipts_from(folder, run)
    damage = [*_check_census(folder, derived.receipts, run), *_check_freshness(folder, derived.receipts, run)]
    with bundle.opened(folder, layout.RECEIPTS) as stream:
        if any(stream.read(len(piece)) != piece for piece in bundle.document(derived)) or stream.read(1):
            damage.append(f"{layout.RECEIPTS} is not what follows from the other files.")
    return verification(damage=damage, batches=derived.receipts, audit_only=run.audit_only)


def _check_sums(folder: Path, found: dict[str, str], evidence_digest: str | None) -> Iterator[str]:
    if evidence_digest is None:
        yield f"{layout.SUMS} is missing: this is no bundle, or one that was never finished."
        return
    text = (folder / layout.SUMS).read_bytes()
    listed = {line[66:]: line[:64] for line in text.decode(errors="replace").splitlines()}
    yield from _compare(listed, found, layout.SUMS)
    if listed == found and text != bundle.sums_text(found):
        yield f"{layout.SUMS} was altered."
    for name in (layout.RUN, layout.RECEIPTS, *layout.LINE_FILES):
        if not {name, f"{name}.gz"} & (found.keys() | listed.keys()):
            yield f"{name} is missing."


def _compare(listed: dict[str, str], found: dict[str, str], lister: str) -> Iterator[str]:
    for name in sorted(listed.keys() | found.keys()):
        if name not in found:
            yield f"{name} is missing."
        elif name not in listed:
            yield f"{name} was added: {lister} does not list it."
        elif listed[name] != found[name]:
            yield f"{name} was altered: its digest is not the one in {lister}."


def _check_belonging(folder: Path, run: RunRecord) -> Iterator[str]:
    """Every line and every dbt artifact must be this run's own."""
    batch_ids = {None, *run.batch_ids}
    for name in layout.LINE_FILES:
        for line in bundle.lines(folder, name):
            if line["gate_run_id"] != run.gate_run_id or line["batch_id"] not in batch_ids:
                yield f"{name} holds a line of another run or batch."
                break
    for name in layout.DBT_ARTIFACTS:
        if name not in run.artifacts:
            if not run.problems:
                yield f"{name} is missing."
            continue
        artifact = json.loads((folder / name).read_bytes())
        invoked_for = artifact.get("args", {}).get("vars", {}).get("partition_gate_run_id")
        if artifact["metadata"]["invocation_id"] != run.invocations.get(name) or (
            name != layout.DBT_SOURCES and invoked_for != run.gate_run_id
        ):
            yield f"{name} is from another run."


def _check_census(folder: Path, receipts: list[Receipt], run: RunRecord) -> Iterator[str]:
    """Compare the census with the manifest and the findings, so that a gap cannot be edited out of just one."""
    judged = {receipt.batch_id: receipt for receipt in receipts if receipt.manifest_verdict == "pass"}
    blamed = {
        (finding.batch_id, finding.tenant_id, finding.business_date)
        for receipt in receipts
        for finding in receipt.findings
        if finding.verdict == "completeness"
    }
    # Compare sums of hashes, because the two sets of partitions may not fit in memory.
    balance: Counter[str] = Counter()
    weighed = set()
    for line in bundle.lines(folder, layout.MANIFEST):
        receipt = judged.get(line["batch_id"])
        if receipt and line["manifest_revision"] == receipt.manifest_revision:
            balance[line["batch_id"]] += hash(
                (line["tenant_id"], line["business_date"], line["expected_row_count"], str(line.get("totals")))
            )
    for line in bundle.lines(folder, layout.CENSUS):
        batch_id, tenant, day = line["batch_id"], line["tenant_id"], line["business_date"]
        if batch_id not in judged:
            continue
        if line["declared"]:
            balance[batch_id] -= hash((tenant, day, line["expected_row_count"], str(line.get("declared_totals"))))
        if _shows_a_gap(line, run) and (batch_id, tenant, day) not in blamed:
            yield f"The census shows a gap for {tenant} on {day} in batch {batch_id}, but no finding does."
        if not line.get("excused"):
            weighed.add(batch_id)
    for batch_id, difference in balance.items():
        if difference and batch_id in weighed:
            yield f"The census of batch {batch_id} is not of its manifest's partitions."


def _shows_a_gap(line: dict[str, Any], run: RunRecord) -> bool:
    if line.get("excused"):
        return False
    declared, landed = line["expected_row_count"] or 0, line["observed_row_count"]
    if landed < declared or (landed > declared and not (line["declared"] and run.settings.get("counts") == "at_least")):
        return True
    totals = line.get("declared_totals") or {}
    return not all(totals_agree(total, line["observed_totals"][name]) for name, total in totals.items() if total)


def _check_freshness(folder: Path, receipts: list[Receipt], run: RunRecord) -> Iterator[str]:
    """Whatever was measured as stale must have its finding."""
    stale = {
        (finding.batch_id, finding.tenant_id, finding.business_date)
        for receipt in receipts
        for finding in receipt.findings
        if finding.reason == "STALE"
    }
    owed = {line["batch_id"] for line in bundle.lines(folder, layout.CENSUS) if not line.get("excused")}
    decided = owed & {receipt.batch_id for receipt in receipts}
    for line in bundle.lines(folder, layout.BATCHES if run.settings["freshness_per"] == "batch" else layout.CENSUS):
        measured = (line["batch_id"], line.get("tenant_id"), line.get("business_date"))
        is_stale = line["freshness"] in ("warn", "error") and not line.get("excused")
        if line["batch_id"] in decided and is_stale and measured not in stale:
            yield f"Batch {line['batch_id']} was measured as stale, but no finding says so."
