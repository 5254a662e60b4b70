"""What Dagster is told about a feed as a whole.

A check's pane shows only its last result, whichever partition that is about. So the gate always writes these last:
one result for each check, and one observation on the source and the published table, which heads their Events.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import dagster as dg

from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.faults import open_faults
from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import CHECKS, FeedAssets, GatedFeed
from partition_gate_dagster.orchestration.notes import Notes, Shown
from partition_gate_dagster.orchestration.partitions import partition_key
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.text import counted, printable

_MOST_NAMED = 10


@dataclass(frozen=True)
class Summary:
    """How one check stands over the whole feed, or all four do."""

    passed: bool
    description: str
    metadata: events.Metadata


@dataclass(frozen=True)
class FeedState:
    judged_count: int
    # When the gate last judged any batch, audits included.
    judged_at: datetime | None
    # At least the partitions that are red.
    shown: Mapping[Partition, Shown]
    # Rows of `unshown_findings.sql`.
    unshown: Sequence[Row]

    def summary(self, checks: Sequence[str]) -> Summary:
        reasons: dict[Partition, set[str]] = defaultdict(set)
        why: dict[Partition, str] = {}
        for partition, shown in self.shown.items():
            if found := [reason for check in checks for reason in shown.failures.get(check, ())]:
                reasons[partition].update(found)
                why[partition] = shown.why_red
        batches = []
        for row in self.unshown:
            if row["verdict"] not in (None, *(CHECKS[check] for check in checks)):
                continue
            if row["tenant_id"] is None or row["business_date"] is None:
                batches.append(row)
                continue
            partition = Partition(row["tenant_id"], row["business_date"])
            reasons[partition].add(row["reason"])
            why[partition] = why.get(partition) or _explained(row)
        newest = events.newest_first(reasons)[:_MOST_NAMED]
        metadata: events.Metadata = {"failing_partitions": len(reasons)}
        metadata |= {str(partition_key(partition)): why[partition] for partition in newest}
        if batches:
            metadata["failing_batches"] = " ".join(map(_explained, batches[:_MOST_NAMED]))
        if self.judged_at:
            metadata[internals.JUDGED_AT] = dg.MetadataValue.timestamp(self.judged_at)
        return Summary(not reasons and not batches, self._description(reasons, batches), metadata)

    def _description(self, reasons: Mapping[Partition, set[str]], batches: Sequence[Row]) -> str:
        """Dagster reads a description as Markdown, so it has no tenant's or batch's name."""
        judged, sentences = counted(max(self.judged_count, len(reasons)), "partition"), []
        if reasons:
            counts = Counter(reason for found in reasons.values() for reason in found)
            ranked = sorted(counts, key=lambda reason: (-counts[reason], reason))
            listed = ", ".join(f"{reason} ({counts[reason]:,})" for reason in ranked)
            sentences.append(f"Fails for {len(reasons):,} of {judged}: {listed}.")
        if batches:
            named = {row["batch_id"] for row in batches}
            subject = "the feed" if None in named else counted(len(named), "batch")
            sentences.append(f"Fails for {subject} as a whole: {', '.join(sorted({r['reason'] for r in batches}))}.")
        return " ".join(sentences) or f"Passes for {judged}."


def _explained(finding: Row) -> str:
    where = wording.named(finding["batch_id"]) + (", in an audit since publication" if finding["is_audit"] else "")
    detail = f" ({finding['detail']})" if finding["detail"] else ""
    return printable(f"{where}: {wording.explained(finding['reason'])}{detail}.")


def feed_state(instance: dg.DagsterInstance, gated: GatedFeed, db: Database) -> FeedState:
    notes = Notes(instance, gated, db)
    days = notes.days()
    return FeedState(
        sum(day.judged_count for day in days.values()),
        db.value("select max(judged_at) from {{ ledger }}.judgement where feed = {{ feed }}", feed=gated.name),
        notes.read([business_date for business_date, day in days.items() if day.failing_count]),
        db.rows("orchestration/unshown_findings.sql", feed=gated.name),
    )


def record_summaries(log: EventLog, gated: GatedFeed, db: Database) -> None:
    """Write the summaries that are not already the last events. The caller holds the feed's `mirror_lock`."""
    if fault := open_faults(db).get(gated.name):
        record_not_judged(log, gated, fault.error)
        return
    state = feed_state(log.instance, gated, db)
    if state.judged_at:
        _record_control_models(log, gated)
    elif not internals.last_checks(log.instance, gated.check_keys):
        return
    _record(log, gated, {check: state.summary([check]) for check in CHECKS}, state.summary([*CHECKS]), state.judged_at)


def record_not_judged(log: EventLog, feed: FeedAssets, error: str) -> None:
    """Fail all four checks. This needs no ledger, which may be what cannot be reached."""
    description = "The feed cannot be judged, so its partitions may be out of date. The platform owner must act."
    summary = Summary(False, description, {"error": error})
    _record(log, feed, dict.fromkeys(CHECKS, summary), summary, None)


def check_results(
    instance: dg.DagsterInstance, feed: FeedAssets, summaries: Mapping[str, Summary]
) -> list[dg.AssetCheckEvaluation]:
    target = internals.target_of(next(iter(instance.fetch_materializations(feed.source, limit=1).records), None))
    return [
        dg.AssetCheckEvaluation(
            asset_key=feed.source,
            check_name=check,
            passed=summary.passed,
            blocking=True,
            description=summary.description,
            metadata=summary.metadata,
            target_materialization_data=target,
        )
        for check, summary in summaries.items()
    ]


def _record(
    log: EventLog, feed: FeedAssets, by_check: Mapping[str, Summary], overall: Summary, judged_at: datetime | None
) -> None:
    last = internals.last_checks(log.instance, feed.check_keys)
    log.store(
        [
            result
            for result in check_results(log.instance, feed, by_check)
            if _is_news(result, last.get(result.asset_check_key), judged_at)
        ]
    )
    # A materialization would show on the Overview, but it would also start whatever reads the asset.
    metadata: events.Metadata = {"whole_feed": overall.description}
    for label in ("failing_partitions", "failing_batches", "error"):
        if label in overall.metadata:
            metadata[label] = overall.metadata[label]
    observations = [dg.AssetObservation(asset, metadata=metadata) for asset in feed.summarized]
    log.store([one for one in observations if not _is_last_event(log.instance, one)])


def _is_news(result: dg.AssetCheckEvaluation, last: internals.LastCheck | None, judged_at: datetime | None) -> bool:
    if last is None:
        return True
    # Someone launched the check and it has given no result. An older pass must not look like the answer.
    if last.result is None and last.partition is None and result.passed:
        return judged_at is not None and judged_at.timestamp() > last.timestamp
    return result != last.result


def _is_last_event(instance: dg.DagsterInstance, observation: dg.AssetObservation) -> bool:
    observed = instance.fetch_observations(observation.asset_key, limit=1).records
    if not observed or observed[0].asset_observation != observation:
        return False
    materialized = instance.fetch_materializations(observation.asset_key, limit=1).records
    return all(record.storage_id < observed[0].storage_id for record in materialized)


def _record_control_models(log: EventLog, gated: GatedFeed) -> None:
    """The gate builds these itself. Each is materialized only once, so that it does not keep triggering others."""
    description = "Built by Partition Gate, which brings it up to date before each gate run."
    unseen = [key for key in gated.control_models if not log.instance.fetch_materializations(key, limit=1).records]
    log.store([dg.AssetMaterialization(key, description) for key in unseen])
