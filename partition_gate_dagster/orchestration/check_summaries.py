"""One result for each check that speaks for all its partitions.

An asset's Overview and a check's pane show only the check's last result, whichever partition it is about. So the
last result is kept to be this one, which fails while any partition does.
"""

from collections import Counter
from collections.abc import Mapping

import dagster as dg

from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.notes import Notes, Shown
from partition_gate_dagster.orchestration.partitions import partition_key
from partition_gate_dagster.text import counted

_MOST_NAMED = 10


def missing_summaries(instance: dg.DagsterInstance, gated: GatedFeed, notes: Notes) -> list[dg.AssetCheckEvaluation]:
    """Return the summaries that are not already their check's last result."""
    days = notes.days()
    judged = sum(day.judged_count for day in days.values())
    shown = notes.read([business_date for business_date, day in days.items() if day.failing_count])
    last = internals.last_results(instance, [dg.AssetCheckKey(gated.source, check) for check in CHECKS])
    if not judged and not last:
        return []
    target = internals.target_of(next(iter(instance.fetch_materializations(gated.source, limit=1).records), None))
    summaries = [_summary(gated.source, check, shown, judged, target) for check in CHECKS]
    return [summary for summary in summaries if summary != last.get(summary.check_name)]


def _summary(
    source: dg.AssetKey, check: str, shown: Mapping[Partition, Shown], judged: int, target: internals.Target | None
) -> dg.AssetCheckEvaluation:
    failing = events.newest_first(partition for partition, one in shown.items() if one.failures.get(check))
    reasons = Counter(reason for partition in failing for reason in shown[partition].failures[check])
    listed = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
    of_judged = f"{len(failing):,} of {counted(judged, 'partition')}"
    newest = {str(partition_key(partition)): shown[partition].why_red for partition in failing[:_MOST_NAMED]}
    return dg.AssetCheckEvaluation(
        asset_key=source,
        check_name=check,
        passed=not failing,
        blocking=True,
        description=f"Fails for {of_judged}: {listed}." if failing else f"Passes for {counted(judged, 'partition')}.",
        metadata={"failing_partitions": len(failing), **newest},
        target_materialization_data=target,
    )
