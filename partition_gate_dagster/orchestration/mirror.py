"""Makes Dagster's picture of a feed equal to the ledger's, by recording only what differs.

What was recorded for each day is noted in Dagster's own storage. When that is wiped the notes go with it, and the
whole picture is recorded again.
"""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import dagster as dg

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.partition_status import Cell, Partition, cells_on, day_versions
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.partitions import (
    first_day,
    partition_key,
    partition_of,
    tenant_key,
    tenants_name,
    window,
)
from partition_gate_dagster.project.digests import digest

# The UI reads every check result on each visit. Above this many keys, a check is recorded only when it fails and
# when it recovers, and a passing partition's verdicts are in its materialization.
MOST_KEYS_WITH_ALL_CHECKS = 10_000
_CELLS_AT_A_TIME = 4000
_WORTH_POOLING = 20


class Shown(NamedTuple):
    """What Dagster was last told about a partition."""

    outcome: str = "absent"
    judged: str = ""
    failing: str = ""
    published: str = ""

    @classmethod
    def of(cls, cell: Cell) -> "Shown":
        # No run id is in these, so judging again to the same result records nothing.
        facts = [cell.listed(name) for name in ("batch_id", "expected_row_count", "observed_row_count", "loader_error")]
        remarks = [remark for remark in cell.remarks if remark.accepted_by != "earlier publication"]
        published = [(share["publication_id"], share["published_state"]) for share in cell.published]
        return cls(
            cell.outcome,
            digest([facts, remarks, cell.problems])[:10],
            " ".join(events.failing_checks(cell)),
            digest(published)[:10] if published else "",
        )

    @property
    def source_is_red(self) -> bool:
        return self.outcome == "failed"

    @property
    def published_is_red(self) -> bool:
        return self.outcome == "failed" and not self.published


@dataclass(frozen=True)
class OwnRun:
    """The partitioned run that is recording. It planned these keys, so it must account for each."""

    assets: Collection[dg.AssetKey] = ()
    partitions: Collection[Partition] = frozenset()
    # The partitions whose publication it has just confirmed, and those of them that its own output will record.
    confirmed: Collection[Partition] = frozenset()
    output: Collection[Partition] = frozenset()


@dataclass
class _Changes:
    materializations: dict[dg.AssetKey, list[dg.AssetMaterialization]] = field(
        default_factory=lambda: defaultdict(list)
    )
    checks: list[tuple[Partition, str]] = field(default_factory=list)
    red: dict[dg.AssetKey, set[Partition]] = field(default_factory=lambda: defaultdict(set))
    not_red: dict[dg.AssetKey, set[Partition]] = field(default_factory=lambda: defaultdict(set))


class Mirror:
    """The caller holds the feed's `dagster` lock, and records each list of events before it asks for the next."""

    def __init__(self, instance: dg.DagsterInstance, gated: GatedFeed, db: Database, own: OwnRun | None = None) -> None:
        self._instance, self._gated, self._db, self._own = instance, gated, db, own or OwnRun()
        # The first day is the definitions', which moves only when they are loaded again.
        self._first, self._last = first_day(gated.partitions), window(gated.feed)[1]
        self._versions = day_versions(db, gated.name, self._first, self._last)
        self._tenants = set(instance.get_dynamic_partitions(tenants_name(gated.feed)))
        self._all_checks = True
        self._pooled = False

    def updates(self, seconds: float = float("inf")) -> Iterator[list[internals.Event]]:
        """Yield what is new, the latest days first, and leave the rest for next time once the seconds are spent."""
        deadline = time.monotonic() + seconds
        recorded = internals.recall(self._instance, [self._note("version", day) for day in self._versions])
        stale = {day for day, version in self._versions.items() if recorded.get(self._note("version", day)) != version}
        days = sorted(stale | {partition.business_date for partition in self._own.partitions}, reverse=True)
        while days and time.monotonic() < deadline:
            at_once = max(_CELLS_AT_A_TIME // len(self._tenants), 1) if self._tenants else 1
            yield from self._update(days[:at_once])
            days = days[at_once:]

    def notice_drift(self) -> None:
        """Mend what happened in Dagster alone: a wiped asset, a deleted run, or a run that crashed."""
        gated, instance = self._gated, self._instance
        if internals.recall(instance, [self._note("seen")]).get(self._note("seen")) == self._dagster_version():
            return
        shown = {partition_key(partition): was for partition, was in self._recall(self._versions).items()}
        source, published = (
            internals.colours(instance, asset, gated.partitions) for asset in (gated.source, gated.published)
        )
        lost = {}
        for key, was in shown.items():
            if _drifted(key, source, was.outcome == "passed", was.source_is_red):
                was = Shown(published=was.published)
            if _drifted(key, published, bool(was.published), was.published_is_red):
                was = Shown(published="") if was.published_is_red else was._replace(published="")
            if was != shown[key]:
                lost[partition_of(key)] = was
        if lost:
            days = {partition.business_date for partition in lost}
            self._remember({**self._recall(days), **lost}, dict.fromkeys(days, "drifted"))
        census = internals.colours(instance, gated.census, gated.partitions)
        wrongly_red = {
            gated.source: source.red - {key for key, was in shown.items() if was.source_is_red},
            gated.published: published.red - {key for key, was in shown.items() if was.published_is_red},
            gated.census: census.red,
        }
        internals.paint(instance, f"{gated.name}_not_failing", wrongly_red, None)
        # A run that is still going may yet fail, which no event on the assets would tell.
        if not (lost or source.running or published.running):
            internals.remember(instance, {self._note("seen"): self._dagster_version()})

    def _update(self, days: list[date]) -> Iterator[list[internals.Event]]:
        gated = self._gated
        cells = cells_on(self._db, gated.name, days)
        self._register(cells)
        before = self._recall(days)
        for partition, cell in cells.items():
            # Dagster cannot turn a partition grey again, and one with findings of its own must not stay green.
            was_coloured = before.get(partition, Shown()).outcome in ("passed", "failed")
            if cell.outcome == "waiting" and was_coloured and any(r.own and not r.accepted_by for r in cell.remarks):
                cells[partition] = cell.judged_now()
        now = {partition: Shown.of(cell) for partition, cell in cells.items()}
        own = {partition for partition in self._own.partitions if partition.business_date in days}
        changes = _Changes()
        for partition in sorted(now.keys() | before.keys() | own):
            was, shown = before.get(partition, Shown()), now.get(partition, Shown())
            if was != shown or partition in own:
                self._compare(changes, partition, cells.get(partition), was, shown)
        if not self._pooled and len(changes.checks) + sum(map(len, changes.not_red.values())) > _WORTH_POOLING:
            internals.pool_connections(self._instance)
            self._pooled = True
        assets = (gated.source, gated.census, gated.published)
        # Red goes first: a crash must never leave a failing partition green.
        failing = {partition: cells[partition] for asset in assets for partition in changes.red[asset]}
        self._paint("failing", changes.red, events.failure_message(failing))
        self._paint("not_failing", changes.not_red, None)
        yield [event for asset in assets for event in changes.materializations[asset]]
        yield self._evaluations(changes.checks, cells)
        self._remember(now, {day: self._versions.get(day, "") for day in days})

    def _compare(self, changes: _Changes, partition: Partition, cell: Cell | None, was: Shown, now: Shown) -> None:
        gated, own = self._gated, self._own
        planned = own.assets if partition in own.partitions else ()
        rejudged = was[:3] != now[:3]
        metadata: dict[dg.AssetKey, events.Metadata] = {}
        if cell and cell.outcome == "passed" and (rejudged or gated.source in planned):
            metadata[gated.source] = events.source_metadata(cell)
        if cell and cell.outcome != "waiting" and not cell.problems and (rejudged or gated.census in planned):
            metadata[gated.census] = events.census_metadata(cell)
        if was.published != now.published or (gated.published in planned and partition in own.confirmed):
            metadata[gated.published] = events.published_metadata(cell)
        for asset, values in metadata.items():
            if asset != gated.published or partition not in own.output:
                materialization = dg.AssetMaterialization(asset, partition=partition_key(partition), metadata=values)
                changes.materializations[asset].append(materialization)

        for asset, was_red, is_red in (
            (gated.source, was.source_is_red, now.source_is_red),
            (gated.census, False, False),
            (gated.published, was.published_is_red, now.published_is_red),
        ):
            # A planned key that is not materialized turns red by itself when the run fails.
            if is_red and asset not in planned and (not was_red or rejudged or asset in metadata):
                changes.red[asset].add(partition)
            elif not is_red and asset not in metadata and (was_red or asset in planned):
                changes.not_red[asset].add(partition)

        if cell and cell.outcome != "waiting" and (rejudged or partition in own.partitions):
            everything = self._all_checks or partition in own.partitions
            news = f"{was.failing} {now.failing}".split()
            changes.checks += [(partition, check) for check in CHECKS if everything or check in news]

    def _evaluations(
        self, checks: list[tuple[Partition, str]], cells: Mapping[Partition, Cell]
    ) -> list[internals.Event]:
        source = self._gated.source
        keys = {partition: partition_key(partition) for partition, _ in checks}
        targets = internals.latest_materializations(self._instance, source, set(keys.values()))
        evaluations = [
            events.check_evaluation(
                source,
                keys[partition],
                cells[partition],
                check,
                targets.get(keys[partition]),
                blocking=partition in self._own.partitions,
            )
            for partition, check in checks
        ]
        # The Checks tab shows a check's last result, so the failures go last.
        return [*sorted(evaluations, key=lambda evaluation: not evaluation.passed)]

    def _paint(self, word: str, partitions: Mapping[dg.AssetKey, set[Partition]], failure: str | None) -> None:
        keys = {asset: [*map(partition_key, listed)] for asset, listed in partitions.items()}
        internals.paint(self._instance, f"{self._gated.name}_{word}", keys, failure)

    def _register(self, partitions: Collection[Partition]) -> None:
        if new := sorted({tenant_key(partition.tenant_id) for partition in partitions} - self._tenants):
            self._instance.add_dynamic_partitions(tenants_name(self._gated.feed), new)
            self._tenants.update(new)
        self._all_checks = len(self._tenants) * ((self._last - self._first).days + 1) <= MOST_KEYS_WITH_ALL_CHECKS

    def _dagster_version(self) -> str:
        ids = internals.last_event_ids(self._instance, [self._gated.source, self._gated.published])
        paintings = self._instance.get_runs_count(dg.RunsFilter(job_name=f"{self._gated.name}_failing"))
        return digest([ids, paintings, self._first, self._last, len(self._tenants)])

    def _note(self, kind: str, day: date | None = None) -> str:
        return f"partition_gate/{self._gated.published.to_user_string()}/{kind}/{day}"

    def _recall(self, days: Collection[date]) -> dict[Partition, Shown]:
        notes = internals.recall(self._instance, [self._note("shown", day) for day in days])
        return {
            Partition(tenant, day): Shown(*shown)
            for day in days
            for tenant, shown in json.loads(notes.get(self._note("shown", day), "{}")).items()
        }

    def _remember(self, shown: Mapping[Partition, Shown], versions: Mapping[date, str]) -> None:
        by_day: dict[date, dict[str, Shown]] = {day: {} for day in versions}
        for partition, was in shown.items():
            by_day[partition.business_date][partition.tenant_id] = was
        notes = {self._note("shown", day): json.dumps(tenants) for day, tenants in by_day.items()}
        internals.remember(self._instance, notes | {self._note("version", day): v for day, v in versions.items()})


def _drifted(key: str, colours: internals.Colours, green: bool, red: bool) -> bool:
    return key not in colours.running and ((green and key not in colours.green) or (red and key not in colours.red))
