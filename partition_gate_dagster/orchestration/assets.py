"""A feed's assets: its landing source with the four checks, its census, and its published table, in one step."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.ledger.partition_status import Cell, Partition, cells_on
from partition_gate_dagster.operations.recover import LoaderError, batches_of, load_failing
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.gate_step import GateStep, gate_step, unshown_refusals
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.mirror import OwnRun
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.text import printable

_CHECK_DESCRIPTIONS = {
    "manifest": "The batch has one well-formed manifest, of the authorized revision.",
    "freshness": "The batch's own rows are within the source's dbt freshness thresholds.",
    "coverage": "What landed is what the manifest declares, and the producer's completions agree.",
    "rows": "Keys are present and unique, and the source's own dbt tests pass on the batch.",
}


def node_spec(
    dbt_manifest: Mapping[str, Any], translator: DagsterDbtTranslator, feed: Feed, node: Node
) -> dg.AssetSpec:
    """Return dagster-dbt's own spec for a node, in the feed's group and with the feed's owners."""
    spec = translator.get_asset_spec(dbt_manifest, node.unique_id, None)
    roles = {role: ", ".join(names) for role, names in feed.settings.owners if names}
    owners = [_dagster_owner(name) for _, names in feed.settings.owners for name in names]
    # Without dagster-dbt's private entries, its selections do not take these for assets that dbt should build.
    metadata = {key: value for key, value in spec.metadata.items() if not key.startswith("dagster_dbt/")}
    return spec.replace_attributes(
        group_name=feed.name if spec.group_name in (None, "default") else spec.group_name,
        owners=list(dict.fromkeys([*spec.owners, *owners])),
        metadata=metadata | roles,
        # The gate's sensor decides when it runs.
        automation_condition=None,
        code_version=None,
    )


def gate_assets(gated: GatedFeed, specs: list[dg.AssetSpec]) -> dg.AssetsDefinition:
    """As a step of its own, publishing would be skipped for a whole range of keys whenever one of them failed."""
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
    selected = context.selected_asset_keys
    # Running the checks alone is an audit. Any asset brings the whole gate with it, so that backfilling the
    # source's failed partitions also publishes.
    report, complaints = _judge(step, partitions, load=gated.source in selected, audit=not selected)
    days = {partition.business_date for partition in partitions}
    cells = {key: cell for key, cell in cells_on(step.db, gated.name, days).items() if key in partitions}
    confirmed = _confirmed(cells, report)
    failing = {partition: cell for partition, cell in cells.items() if cell.outcome == "failed"}
    if failing:
        complaints.append(events.failure_message(failing))
    elif gated.published in selected and report and cells.keys() - confirmed:
        held = sorted({str(batch.batch_id) for batch in report.batches if not batch.final_decision.lets_out})
        complaints.append(printable(f"These partitions pass, but others hold their batch: {', '.join(held)}."))

    # An output materializes every key of the run, and is what lets a downstream step of the same run start.
    output = gated.published in selected and not complaints and confirmed == partitions
    yield from step.record(OwnRun(selected, partitions, confirmed, partitions if output else frozenset()))
    if complaints:
        raise dg.Failure("\n".join(complaints), allow_retries=False)
    if output:
        for partition, cell in cells.items():
            context.add_asset_metadata(events.published_metadata(cell), gated.published, partition_key(partition))
        yield dg.MaterializeResult(asset_key=gated.published)


def _judge(
    step: GateStep, partitions: frozenset[Partition], *, load: bool, audit: bool
) -> tuple[Report | None, list[str]]:
    project, feed = step.project, step.feed
    batch_ids = batches_of(project, feed, partitions)
    if not batch_ids:
        nothing = "No manifest declares these partitions, and no rows have landed in them."
        step.context.log.warning(nothing)
        # A backfill of "failed and missing" partitions takes in every grey one, which is no fault.
        return None, [] if "dagster/backfill" in step.context.run.tags else [nothing]
    try:
        if load:
            load_failing(project, feed, lambda gap: (gap.tenant_id, gap.business_date) in partitions, step.progress)
    except LoaderError as error:
        return None, [printable(error)]
    report = run_gate(project, feed, Request(batch_ids=batch_ids, audit_only=audit), step.progress)
    step.log(report)
    return report, unshown_refusals(report)


def _confirmed(cells: Mapping[Partition, Cell], report: Report | None) -> frozenset[Partition]:
    """Return the partitions whose publication this very run made or confirmed."""
    went_out = {batch.batch_id for batch in report.batches if batch.publication} if report else set()
    return frozenset(
        partition
        for partition, cell in cells.items()
        if cell.outcome == "passed" and all(s["published_state"] and s["batch_id"] in went_out for s in cell.shares)
    )


def _dagster_owner(name: str) -> str:
    """Dagster takes only an email address or `team:name` for an owner."""
    if re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,7}", name, re.ASCII):
        return name
    return "team:" + (re.sub(r"\W+", "_", name.removeprefix("team:"), flags=re.ASCII).strip("_") or "unnamed")
