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
from partition_gate_dagster.orchestration import events
from partition_gate_dagster.orchestration.asset_specs import check_specs, node_spec
from partition_gate_dagster.orchestration.audits import as_audited, audit_calendar
from partition_gate_dagster.orchestration.gate_step import GateStep, gate_step
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.mirror import OwnRun
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.text import printable

_NOTHING_TO_JUDGE = "No manifest declares these partitions, and the landing table has no rows in them."


def gate_assets(gated: GatedFeed, upstream: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    """Publishing is part of this step. In a later one, Dagster would skip it for all keys if one key failed."""
    feed = gated.feed
    source, census, published = (node_spec(gated, node) for node in (feed.landing, feed.census, feed.published))
    specs = [source.merge_attributes(deps=upstream), census, published]

    @dg.multi_asset(
        name=f"gate_{gated.name}",
        description="Judges the batches of the chosen partitions, and publishes those that pass.",
        specs=[spec.replace_attributes(partitions_def=gated.partitions, skippable=True) for spec in specs],
        check_specs=check_specs(gated),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def gate(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with gate_step(context.op_execution_context, gated) as step:
            if context.has_partition_key or context.has_partition_key_range:
                yield from _gate_partitions(context, step)
            elif context.selected_asset_keys:
                raise dg.Failure(f"Choose partitions, or launch {gated.name}_judge to judge every open batch.")
            else:
                yield from audit_calendar(step)

    return gate


def _gate_partitions(context: dg.AssetExecutionContext, step: GateStep) -> Iterator[Any]:
    """Judge the batches of the run's keys. Whichever assets were selected, nothing is published unjudged."""
    gated = step.gated
    partitions = frozenset(map(partition_of, context.partition_keys))
    own = OwnRun(context.selected_asset_keys, partitions)
    with step.judging():
        report, complaints = _judge(step, own)
    days = {partition.business_date for partition in partitions}
    cells = {key: cell for key, cell in cells_on(step.db, gated.name, days).items() if key in partitions}
    if report and report.audit_only:
        cells = as_audited(cells, gated.name, report)
        own = replace(own, audited=cells)
    batches = [batch for batch in report.batches if batch.feed == gated.name] if report else []
    confirmed = _confirmed(cells, {batch.batch_id for batch in batches if batch.publication})
    held = sorted({str(batch.batch_id) for batch in batches if not batch.final_decision.lets_out})
    is_purged = bool(cells) and all(cell.published for cell in cells.values())
    # A backfill of "failed and missing" partitions includes every grey one, which is not an error.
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
            metadata = events.about(partition, step.mirror.of_feed() | events.published_metadata(cell))
            context.add_asset_metadata(metadata, gated.published, partition_key(partition))
        yield dg.MaterializeResult(asset_key=gated.published)
        step.summarize()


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
    if own.assets:
        # Selecting any of the assets runs the whole gate, so materializing the source's failed keys also publishes.
        report = run_gate(project, feed, Request(batch_ids=batch_ids), step.progress, lambda _: step.record_checks(own))
    else:
        report = run_gate(project, feed, Request(batch_ids=batch_ids, audit_only=True), step.progress)
    step.log(report)
    return report, step.unshown_refusals(report)


def _confirmed(cells: Mapping[Partition, Cell], went_out: set[str | None]) -> frozenset[Partition]:
    """Return the partitions whose publication this very run made or confirmed."""
    return frozenset(
        partition
        for partition, cell in cells.items()
        if cell.outcome == "passed" and all(s["published_state"] and s["batch_id"] in went_out for s in cell.shares)
    )
