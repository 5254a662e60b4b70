"""Notices what happened in Dagster alone: a wiped asset, a deleted run, or a run that crashed."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import dagster as dg

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.notes import Notes, Shown
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.project.digests import digest

_COLOURS = {"MATERIALIZED": "green", "FAILED": "red", "IN_PROGRESS": "running"}


def colours(instance: dg.DagsterInstance, gated: GatedFeed, asset: dg.AssetKey) -> dict[str, set[str]]:
    """Return the keys that are `green`, `red` and `running`, as Dagster's pages show them."""
    first, last = gated.days_shown
    days = [(first + timedelta(later)).isoformat() for later in range((last - first).days + 1)]
    keys = [f"{day}|{tenant}" for tenant in instance.get_dynamic_partitions(gated.tenants_name) for day in days]
    found = defaultdict(set)
    for key, status in (instance.get_status_by_partition(asset, keys, gated.partitions) or {}).items():
        if status:
            found[_COLOURS[status.value]].add(key)
    return found


def correct_notes(log: EventLog, gated: GatedFeed, db: Database, checked: str | None) -> str | None:
    """Correct the notes to what Dagster really shows, so that the mirror redraws it. The caller holds `mirror_lock`.

    Returns a value to pass as `checked` next time, so that the work is skipped until something happens in Dagster.
    """
    instance = log.instance
    if (version := _version(instance, gated)) == checked:
        return checked
    notes = Notes(instance, gated, db)
    noted: dict[str, Shown] = {partition_key(partition): shown for partition, shown in notes.read(notes.days()).items()}
    source, census, published = (
        colours(instance, gated, asset) for asset in (gated.source, gated.census, gated.published)
    )
    corrected = {}
    for key in noted.keys() | source["red"]:
        was = noted.get(key, Shown())
        if (really := _really(key, was, source, published)) != was:
            corrected[partition_of(key)] = really
    if corrected:
        days = {partition.business_date for partition in corrected}
        notes.write(notes.read(days) | corrected, dict.fromkeys(days, "drifted"))
    rightly_red = {key for key, shown in noted.items() if shown.published_is_red}
    log.clear_red({gated.published: published["red"] - rightly_red, gated.census: census["red"]})
    # Check again next time while a run is going: if it fails, the assets get no event.
    return None if corrected or source["running"] or published["running"] else version


def _really(key: str, was: Shown, source: dict[str, set[str]], published: dict[str, set[str]]) -> Shown:
    if key in source["running"] or key in published["running"]:
        return was
    if was.publication and key not in published["green"] and key not in published["red"]:
        was = replace(was, publication="")
    if key in source["red"] and not was.source_is_red:
        # The run that left it red also left its four checks planned, which Dagster shows as failed.
        return replace(was, outcome="failed", judgement="", failures={check: [] for check in CHECKS})
    lost_green = was.outcome == "passed" and key not in source["green"]
    lost_red = (was.source_is_red and key not in source["red"]) or (
        was.published_is_red and key not in published["red"]
    )
    return replace(was, judgement="") if lost_green or lost_red else was


def _version(instance: dg.DagsterInstance, gated: GatedFeed) -> str:
    """Return a value that changes whenever an asset is planned, materialized or wiped, or a red run is deleted."""
    assets = (gated.source, gated.published)
    planned = [internals.last_planned_id(instance, asset) for asset in assets]
    written = [record.storage_id for asset in assets for record in instance.fetch_materializations(asset, 1).records]
    red_runs = internals.count_runs(instance, dg.RunsFilter(job_name=f"{gated.name}_failing", tags=gated.tags))
    return digest([planned, written, red_runs, gated.days_shown])
