"""Brings a feed's partitions in Dagster up to date with the ledger, by recording only what differs."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

import dagster as dg

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.partition_status import Cell, Partition, cells_on, day_versions
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.notes import Notes, Shown
from partition_gate_dagster.orchestration.partitions import partition_key, tenant_key
from partition_gate_dagster.reporting.take_backs import TakeBack, erasures

# Dagster writes check results one at a time, and its pages read them all on each visit. In a feed larger than this,
# a check is recorded only when it fails and when it recovers; a passing partition's verdicts are in its metadata.
MOST_KEYS_WITH_ALL_CHECKS, MOST_TENANTS_WITH_ALL_CHECKS = 10_000, 500
_PARTITIONS_AT_A_TIME = 1000
# Two materializations are of the same publication if these labels of their metadata are equal.
_IDENTITY = ("state", "dagster/partition_row_count", "publication_id", "published_at")


def mirror_lock(gated: GatedFeed) -> str:
    return f"dagster {gated.name}"


@dataclass(frozen=True)
class OwnRun:
    """The partitioned run that is recording. Each asset and partition that it planned needs a result."""

    assets: Collection[dg.AssetKey] = ()
    partitions: Collection[Partition] = frozenset()
    # The partitions whose publication it has just confirmed.
    confirmed: Collection[Partition] = frozenset()
    # Whether its own output will materialize the published table, and whether it is about to fail.
    has_output: bool = False
    fails: bool = False
    # If it ran only the checks: its partitions as the audit found them.
    audited: Mapping[Partition, Cell] = field(default_factory=dict)

    def planned(self, asset: dg.AssetKey, partition: Partition) -> bool:
        return asset in self.assets and partition in self.partitions


class _Change(NamedTuple):
    partition: Partition
    key: dg.MultiPartitionKey
    cell: Cell | None
    was: Shown
    now: Shown
    erasure: TakeBack | None

    def observation(self, asset: dg.AssetKey, metadata: events.Metadata, headline: str = "") -> dg.AssetObservation:
        return dg.AssetObservation(asset, headline or None, events.about(self.partition, metadata), self.key)


class Mirror:
    """The caller holds the feed's `mirror_lock` around each call."""

    def __init__(self, log: EventLog, gated: GatedFeed, db: Database) -> None:
        self._log, self._instance, self._gated, self._db = log, log.instance, gated, db
        self._owners = gated.feed.settings.owners
        self._notes = Notes(log.instance, gated, db)
        self._tenants = set(log.instance.get_dynamic_partitions(gated.tenants_name))
        # What this mirror has recorded ahead of the notes.
        self._judged: dict[Partition, Shown] = {}
        self._materialized: dict[dg.AssetKey, set[Partition]] = defaultdict(set)
        self._failing_count: int | None = None

    def record_checks(self, own: OwnRun) -> None:
        """Record the verdicts on a run's own partitions, and leave the rest to `record`."""
        changes = self._compare({partition.business_date for partition in own.partitions}, own)
        # A withdrawn partition fails until its rows are out again, so it has no verdict before the publication.
        changes = [c for c in changes if c.partition in own.partitions and c.cell and not c.cell.is_withdrawn]
        self._record_judgements(changes, own)
        self._judged |= {change.partition: change.now for change in changes}

    def record(self, own: OwnRun | None = None, seconds: float = float("inf")) -> bool:
        """Record what is new, the latest days first. Return False if the seconds ran out before all was recorded."""
        own, deadline = own or OwnRun(), time.monotonic() + seconds
        self._failing_count = None
        versions = day_versions(self._db, self._gated.name, *self._gated.days_shown)
        noted = {business_date: day.version for business_date, day in self._notes.days().items()}
        stale = {day for day in versions.keys() | noted.keys() if versions.get(day, "") != noted.get(day)}
        days = sorted(stale | {partition.business_date for partition in own.partitions}, reverse=True)
        while days and time.monotonic() < deadline:
            at_once = max(_PARTITIONS_AT_A_TIME // len(self._tenants), 1) if self._tenants else 1
            some, days = days[:at_once], days[at_once:]
            changes = self._compare(some, own)
            self._record_judgements(changes, own)
            self._record_publications(changes, own)
            self._record_colours(changes, own)
            self._record_reasons(changes)
            shown = {change.partition: _noted(change, own) for change in changes if change.cell}
            self._notes.write(shown, {day: versions.get(day, "") for day in some})
        return not days

    def of_feed(self) -> events.Metadata:
        """Every materialization carries this, because an asset's Overview shows only the last materialization."""
        if self._failing_count is None:
            first, last = self._gated.days_shown
            self._failing_count = self._db.value(
                "select count(distinct (tenant_id, business_date)) from {{ ledger }}.partition_status"
                " where feed = {{ feed }} and outcome = 'failed' and business_date between {{ first }} and {{ last }}",
                feed=self._gated.name,
                first=first,
                last=last,
            )
        return {"failing partitions of the feed at this time": self._failing_count}

    def _compare(self, days: Collection[date], own: OwnRun) -> list[_Change]:
        cells, before = cells_on(self._db, self._gated.name, days), self._notes.read(days)
        if new := sorted({tenant_key(partition.tenant_id) for partition in cells} - self._tenants):
            self._instance.add_dynamic_partitions(self._gated.tenants_name, new)
            self._tenants.update(new)
        planned = {partition for partition in own.partitions if partition.business_date in days}
        erased, changes = erasures(self._db, self._gated.name), []
        for partition in sorted(cells.keys() | before.keys() | planned):
            cell, was = cells.get(partition), before.get(partition, Shown())
            # Dagster cannot turn a partition grey again, and one with findings of its own must not stay green.
            if cell and cell.outcome == "waiting" and was.is_judged and any(one.own for one in cell.open_remarks):
                cell = cell.judged_now()
            now = Shown.of(cell, self._owners)
            changes.append(
                _Change(partition, partition_key(partition), cell, was, now, erased.get(partition.tenant_id))
            )
        return changes

    def _record_judgements(self, changes: list[_Change], own: OwnRun) -> None:
        """Record the landing source, its checks and the census."""
        source, census = self._gated.source, self._gated.census
        passed, counted, checks = [], [], []
        for change in changes:
            partition, _, cell, _, now, _ = change
            was = self._judged.get(partition, change.was)
            differs = (was.outcome, was.judgement) != (now.outcome, now.judgement)
            owed = partition in own.partitions and partition not in self._judged
            if not (differs or owed or was.pruned != now.pruned):
                continue
            if cell and now.outcome == "passed" and (differs or (owed and source in own.assets)):
                passed.append((change, events.passed_metadata(cell)))
            if cell and now.is_judged and not cell.problems and (differs or (owed and census in own.assets)):
                counted.append((change, events.census_metadata(cell)))
            everything = owed or ((now.is_judged or was.is_judged) and self._records_all_checks())
            checks += [(change, name) for name in CHECKS if everything or name in was.failures or name in now.failures]
        self._materialize(census, counted, own)
        self._materialize(source, passed, own)
        latest = internals.latest_materializations(self._instance, source, {change.key for change, _ in checks})
        self._log.write(
            [
                events.check_result(
                    source,
                    change.key,
                    own.audited.get(change.partition, change.cell),
                    name,
                    target=internals.target_of(latest.get(change.key)),
                    owners=self._owners,
                    erasure=change.erasure,
                )
                for change, name in checks
            ]
        )

    def _record_publications(self, changes: list[_Change], own: OwnRun) -> None:
        """Materialize the published table only where its rows changed, because that triggers model rebuilds."""
        asset = self._gated.published
        differing = {change.key for change in changes if change.was.publication != change.now.publication}
        # After a crash or an upgrade, Dagster may hold a publication that the notes lack.
        latest = internals.latest_materializations(self._instance, asset, set(differing))
        rewritten, restated = [], []
        for change in changes:
            partition, key, cell, was, now, erasure = change
            if own.has_output and partition in own.partitions:
                self._log.plan(asset, [key] if was.published_is_red else [])
                self._materialized[asset].add(partition)
            elif (own.planned(asset, partition) and partition in own.confirmed) or (
                key in differing and not _is_of(latest.get(key), events.published_metadata(cell, erasure))
            ):
                rewritten.append((change, events.published_metadata(cell, erasure)))
            elif cell and was.publication and now.publication and was.published_state != now.published_state:
                restated.append(change.observation(asset, events.published_state(cell)))
        self._materialize(asset, rewritten, own)
        self._log.write(restated)

    def _record_colours(self, changes: list[_Change], own: OwnRun) -> None:
        gated = self._gated
        red: dict[dg.AssetKey, list[dg.AssetObservation]] = {gated.published: [], gated.source: []}
        not_red = defaultdict(list)
        for change in changes:
            partition, key, cell, was, now, _ = change
            for asset, was_red, is_red in (
                (gated.source, was.source_is_red, now.source_is_red),
                (gated.census, False, False),
                (gated.published, was.published_is_red, now.published_is_red),
            ):
                planned, materialized = own.planned(asset, partition), partition in self._materialized[asset]
                if cell and is_red and (not was_red or was.judgement != now.judgement or planned or materialized):
                    metadata = events.failed_metadata(cell, gated.name, self._owners)
                    red[asset].append(change.observation(asset, metadata, now.why_red))
                # A key that a run planned and did not materialize turns red by itself when that run fails.
                elif not is_red and not materialized and (was_red or (planned and own.fails)):
                    not_red[asset].append(key)
        self._log.clear_red(not_red)
        self._log.mark_red([*red[gated.published], *red[gated.source]])

    def _record_reasons(self, changes: list[_Change]) -> None:
        """Say why a partition is grey, and that bundles which its events name have been pruned."""
        source, published = self._gated.source, self._gated.published
        on_source, on_published = [], []
        for change in changes:
            _, _, cell, was, now, erasure = change
            is_news = was.why_grey != now.why_grey
            if not now.is_judged and (is_news or was.is_judged):
                metadata = events.grey_metadata(cell, erasure, overwrites=was.is_judged)
                on_source.append(change.observation(source, metadata, now.why_grey))
            is_grey = not (was.publication or now.publication or now.published_is_red)
            if is_grey and (is_news or was.published_is_red):
                metadata = events.grey_metadata(cell, erasure, overwrites=was.published_is_red)
                on_published.append(change.observation(published, metadata, now.why_grey))
            if cell and was.is_judged and was.pruned != now.pruned:
                headline = now.why_red or now.why_grey
                on_source.append(change.observation(source, events.provenance(cell), now.why_red))
                on_published.append(change.observation(published, events.provenance(cell), headline))
        self._log.store([*on_source, *on_published])

    def _materialize(self, asset: dg.AssetKey, some: list[tuple[_Change, events.Metadata]], own: OwnRun) -> None:
        others = {c.key for c, _ in some if c.was.source_is_red or not own.planned(asset, c.partition)}
        self._log.take_over(asset, set(others))
        feed = self.of_feed() if some and asset != self._gated.census else {}
        named = [(change.key, events.about(change.partition, feed | metadata)) for change, metadata in some]
        self._log.write([dg.AssetMaterialization(asset, partition=key, metadata=metadata) for key, metadata in named])
        self._materialized[asset].update(change.partition for change, _ in some)

    def _records_all_checks(self) -> bool:
        first, last = self._gated.days_shown
        tenants = len(self._tenants)
        return (
            tenants <= MOST_TENANTS_WITH_ALL_CHECKS and tenants * ((last - first).days + 1) <= MOST_KEYS_WITH_ALL_CHECKS
        )


def _noted(change: _Change, own: OwnRun) -> Shown:
    """Note a check that only an audit failed, so that the next judgement of the partition replaces its result."""
    audited = own.audited.get(change.partition)
    if audited is None or events.failures(audited) == change.now.failures:
        return change.now
    also_failed: dict[str, list[str]] = {check: [] for check in events.failures(audited)}
    return replace(change.now, judgement="", failures={**also_failed, **change.now.failures})


def _is_of(record: dg.EventLogRecord | None, publication: Mapping[str, object]) -> bool:
    """Whether a materialization is of this publication."""
    if record is None or record.asset_materialization is None:
        return False
    recorded = record.asset_materialization.metadata
    return "state" in recorded and all(
        recorded[label].value == publication.get(label) for label in _IDENTITY if label in recorded
    )
