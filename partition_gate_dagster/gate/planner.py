"""From judgements and holdings to a plan. Pure: this is the one place that decides which rows come and go in a run.

A run removes published rows for three causes only. They are `corrected` by their own batch, `restated` by a newer
one, or `dropped` by a newly authorized revision.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from partition_gate_dagster.evidence.decision import NEVER_PUBLISHED, may_publish
from partition_gate_dagster.evidence.records import Receipt
from partition_gate_dagster.gate.plan import EMPTY, Contents, Entry, Plan, State
from partition_gate_dagster.gate.standing import Standing
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.project.settings import Settings


class Judged(NamedTuple):
    """A partition of the run's census."""

    partition: BatchPartition
    declared: bool
    contents: Contents
    freshness: str = "pass"
    manifest_created_at: datetime | None = None
    standing: Standing = "judge"

    @property
    def is_judged(self) -> bool:
        """Whether the rules were applied to it, so that its landed rows can go out."""
        return self.standing in ("judge", "adopted")


class Holding(NamedTuple):
    """A published partition of one of the run's batches, or of another batch on the same tenant and date."""

    entry: Entry
    # Read from the table itself, so that a partition which was changed by hand is written again.
    in_table: Contents


class _Release(NamedTuple):
    """A partition that nothing holds back."""

    entry: Entry
    declared: bool
    # Its landed rows must not be published, even though a waiver accepts its findings.
    barred: bool
    # It passed with no waiver or adoption, or is adopted history that has lost no more than it may.
    may_shrink: bool


def plan_publication(
    receipts: Iterable[Receipt],
    judged: Sequence[Judged],
    holdings: Iterable[Holding],
    settings: Settings,
    *,
    adopting: bool = False,
) -> Plan:
    """`adopting` says that the run is one of `adopt`."""
    passing = {r.batch_id: r for r in receipts if r.batch_id is not None and may_publish(r, settings.publish)}
    free = list(_not_held(passing, judged))
    barred = _barred(passing)
    releases = list(_releases(passing, [one for one in free if one.is_judged], barred, adopting))
    going = {release.entry.partition.batch_id for release in releases}
    planner = _Planner(holdings, settings)
    plan = planner.plan
    for batch_id, receipt in passing.items():
        if receipt.final_decision.lets_out or batch_id in going:
            plan.batches[batch_id] = receipt.final_decision.lets_out
    for one in free:
        if one.standing == "dropped" and one.partition.batch_id in plan.batches and one.partition not in barred:
            planner.drop(one.partition)
    # Take the oldest manifest first, as separate runs would. Undeclared partitions come last, and replace nothing.
    never = datetime.min.replace(tzinfo=UTC)
    for release in sorted(releases, key=lambda one: (not one.declared, one.entry.manifest_created_at or never)):
        planner.place(release)
    return plan


def held_back(receipt: Receipt, partitions: Iterable[BatchPartition]) -> Iterator[BatchPartition]:
    """Give those of a batch's partitions that an open finding names."""
    named = {(finding.tenant_id, finding.business_date) for finding in receipt.open_findings}
    # A row with no date may belong to any date of its tenant.
    return (one for one in partitions if one.place in named or (one.tenant_id, None) in named)


def _not_held(passing: dict[str, Receipt], judged: Sequence[Judged]) -> Iterator[Judged]:
    by_batch: dict[str, list[Judged]] = defaultdict(list)
    for one in judged:
        by_batch[one.partition.batch_id].append(one)
    for batch_id, receipt in passing.items():
        held = set(held_back(receipt, (one.partition for one in by_batch[batch_id])))
        yield from (one for one in by_batch[batch_id] if one.partition not in held)


def _barred(passing: dict[str, Receipt]) -> set[BatchPartition]:
    """Return the partitions whose published rows must not change, even if a waiver accepts their findings."""
    return {
        BatchPartition(batch_id, finding.tenant_id, finding.business_date)
        for batch_id, receipt in passing.items()
        for finding in receipt.findings
        if finding.reason in NEVER_PUBLISHED or (finding.reason, finding.accepted_by) == ("ROWS_REMOVED", "waiver")
    }


def _releases(
    passing: dict[str, Receipt], free: Sequence[Judged], barred: set[BatchPartition], adopting: bool
) -> Iterator[_Release]:
    waived = {
        BatchPartition(batch_id, finding.tenant_id, finding.business_date)
        for batch_id, receipt in passing.items()
        for finding in receipt.findings
        if finding.accepted_by == "waiver"
    }
    for one in free:
        partition = one.partition
        is_waived = partition in waived or BatchPartition(partition.batch_id, None, None) in waived
        state: State = "adopted" if adopting or one.standing == "adopted" else "waived" if is_waived else "published"
        revision = passing[partition.batch_id].manifest_revision
        entry = Entry(partition, state, one.contents, one.freshness, revision, one.manifest_created_at)
        yield _Release(entry, one.declared, partition in barred, may_shrink=not (adopting or is_waived))


class _Planner:
    def __init__(self, holdings: Iterable[Holding], settings: Settings) -> None:
        self.plan, self._overlap = Plan(), settings.overlap
        self._before = {holding.entry.partition: holding for holding in holdings}
        # What will stand on each tenant and date, as the plan is so far.
        self._standing: dict[object, dict[BatchPartition, Holding]] = defaultdict(dict)
        for partition, holding in self._before.items():
            self._standing[partition.place][partition] = holding

    def drop(self, partition: BatchPartition) -> None:
        holding = self._standing[partition.place].pop(partition)
        self.plan.remove(partition, "dropped", holding.in_table.row_count, partition.batch_id)

    def place(self, release: _Release) -> None:
        entry, plan = release.entry, self.plan
        partition, standing = entry.partition, self._standing[entry.partition.place]
        own = standing.get(partition)
        rivals = [] if own or self._overlap == "append" else list(standing.values())
        if not all(self._displaces(release, rival.entry) for rival in rivals):
            if not release.declared:
                plan.kept.append(partition)
            return
        present = [own] if own else rivals
        lowers = entry.contents.row_count < sum(holding.in_table.row_count for holding in present)
        if release.barred or (lowers and not release.may_shrink):
            plan.kept.append(partition)
            if present:
                return
            entry = entry._replace(contents=EMPTY)
        for rival in rivals:
            self._restate(rival.entry.partition, partition.batch_id)
        if own and own.in_table == entry.contents and own.entry.contents.row_count == entry.contents.row_count:
            plan.confirmed[partition] = entry
        else:
            plan.writes[partition] = entry
            if own and own.in_table.row_count:
                plan.remove(partition, "corrected", own.in_table.row_count, partition.batch_id)
        standing[partition] = Holding(entry, entry.contents)

    def _displaces(self, release: _Release, rival: Entry) -> bool:
        """The newer manifest wins. Withdrawn rows also give way in a tie, and adopted ones if a time is missing."""
        mine, theirs = release.entry.manifest_created_at, rival.manifest_created_at
        replacing = self._overlap == "replace" and release.declared
        if replacing and mine and theirs and mine != theirs:
            return mine > theirs
        return rival.state == "withdrawn" or (replacing and rival.state == "adopted" and not (mine and theirs))

    def _restate(self, partition: BatchPartition, by_batch: str) -> None:
        del self._standing[partition.place][partition]
        self.plan.writes.pop(partition, None)
        self.plan.confirmed.pop(partition, None)
        if before := self._before.get(partition):
            self.plan.remove(partition, "restated", before.in_table.row_count, by_batch)
