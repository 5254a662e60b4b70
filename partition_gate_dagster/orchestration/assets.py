"""A feed's assets: its landing source with the four checks, its census, and its published table, in one step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.ledger.partition_status import Cell, Partition, cells_on
from partition_gate_dagster.operations.recover import LoaderError, batches_of, load_failing
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.asset_specs import node_spec
from partition_gate_dagster.orchestration.gate_step import GateStep, gate_step
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.mirror import OwnRun
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.text import printable

_NOTHING_TO_JUDGE = "No manifest declares these partitions, and the landing table has no rows in them."
_CHECK_DESCRIPTIONS = {
    "manifest": "The batch has one well-formed manifest, of the authorized revision.",
    "freshness": "The batch's own rows are within the source's dbt freshness thresholds.",
    "coverage": "What landed is what the manifest declares, and the producer's completions agree.",
    "rows": "Keys are present and unique, and the source's own dbt tests pass on the batch.",
}


def gate_assets(gated: GatedFeed, upstream: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    """As a step of its own, publishing would be skipped for a whole range of keys whenever one of them failed."""
    feed = gated.feed
    source, census, published = (node_spec(gated, node) for node in (feed.landing, feed.census, feed.published))
    specs = [source.merge_attributes(deps=upstream), census, published]
    with internals.preview_features():
        checks = [
            dg.AssetCheckSpec(
                name,
                asset=gated.source,
                description=_CHECK_DESCRIPTIONS[name],
                blocking=True,
                partitions_def=gated.partitions,
            )
            for name in CHECKS
        ]

    @dg.multi_asset(
        name=f"gate_{gated.name}",
        description="Judges the batches of the chosen partitions, and publishes those that pass.",
        specs=[spec.replace_attributes(partitions_def=gated.partitions, skippable=True) for spec in specs],
        check_specs=checks,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def gate(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with gate_step(context.op_execution_context, gated) as step:
            yield from _gate_partitions(context, step)

    return gate


def _gate_partitions(context: dg.AssetExecutionContext, step: GateStep) -> Iterator[Any]:
    """Judge the batches of the run's keys. Whichever assets were selected, nothing is published unjudged."""
    gated = step.gated
    partitions = frozenset(map(partition_of, context.partition_keys))
    own = OwnRun(context.selected_asset_keys, partitions)
    report, complaints = _judge(step, own)
    days = {partition.business_date for partition in partitions}
    cells = {key: cell for key, cell in cells_on(step.db, gated.name, days).items() if key in partitions}
    batches = [batch for batch in report.batches if batch.feed == gated.name] if report else []
    confirmed = _confirmed(cells, {batch.batch_id for batch in batches if batch.publication})
    held = sorted({str(batch.batch_id) for batch in batches if not batch.final_decision.lets_out})
    is_purged = bool(cells) and all(cell.published for cell in cells.values())
    # A backfill of "failed and missing" partitions takes in every grey one, which is no fault.
    if not (report or complaints or is_purged or "dagster/backfill" in context.run.tags):
        complaints.append(_NOTHING_TO_JUDGE)
    if failing := {partition: cell for partition, cell in cells.items() if cell.outcome == "failed"}:
        complaints.append(events.failure_message(failing, step.feed.settings.owners))
    elif gated.published in own.assets and held and cells.keys() - confirmed:
        complaints.append(printable(f"These partitions pass, but others hold their batch: {', '.join(held)}."))

    # An output materializes every key of the run, and is what lets a downstream step of the same run start.
    output = gated.published in own.assets and not complaints and confirmed == partitions
    yield from step.record(replace(own, confirmed=confirmed, has_output=output, fails=bool(complaints)))
    if complaints:
        raise dg.Failure("\n".join(complaints), allow_retries=False)
    if output:
        for partition, cell in cells.items():
            context.add_asset_metadata(events.published_metadata(cell), gated.published, partition_key(partition))
        yield dg.MaterializeResult(asset_key=gated.published)


def _judge(step: GateStep, own: OwnRun) -> tuple[Report | None, list[str]]:
    project, feed = step.project, step.feed
    batch_ids = batches_of(project, feed, own.partitions)
    if not batch_ids:
        step.context.log.warning(_NOTHING_TO_JUDGE)
        return None, []
    try:
        if step.gated.source in own.assets:
            load_failing(project, feed, lambda gap: (gap.tenant_id, gap.business_date) in own.partitions, step.progress)
    except LoaderError as error:
        return None, [printable(error)]
    # Running the checks alone is an audit. Any asset brings the whole gate with it, so that materializing the
    # source's failed partitions also publishes.
    request = Request(batch_ids=batch_ids, audit_only=not own.assets)
    report = run_gate(project, feed, request, step.progress, on_sealed=lambda _: step.record_checks(own))
    step.log(report)
    return report, step.unshown_refusals(report)


def _confirmed(cells: Mapping[Partition, Cell], went_out: set[str | None]) -> frozenset[Partition]:
    """Return the partitions whose publication this very run made or confirmed."""
    return frozenset(
        partition
        for partition, cell in cells.items()
        if cell.outcome == "passed" and all(s["published_state"] and s["batch_id"] in went_out for s in cell.shares)
    )
