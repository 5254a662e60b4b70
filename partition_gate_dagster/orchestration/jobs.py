"""A feed's unpartitioned jobs. They cost the same for 2,000 scattered partitions as for one."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.operations.authorize import authorize
from partition_gate_dagster.operations.recover import LoaderError, among, recover
from partition_gate_dagster.operations.waive import waive
from partition_gate_dagster.orchestration.gate_step import GateStep, gate_step, unshown_refusals
from partition_gate_dagster.orchestration.gated_feed import GatedFeed


class Judge(dg.Config):
    batches: list[str] = Field(default=[], description="The batches to judge. With none, every open batch.")
    automatic: bool = Field(default=False, description="Let partitions that are not yet due wait, and stay grey.")


class Sweep(dg.Config):
    days: int | None = Field(default=None, ge=0, description="Only batches dated or first published so recently.")


class Recover(dg.Config):
    batches: list[str] = Field(default=[], description="Only these batches. With none, every gap that is due.")


class Authorize(dg.Config):
    batch: str
    revision: str
    by: str
    reason: str


class Waive(dg.Config):
    batch: str
    tenants: list[str] = Field(default=[], description="With none, the findings of every tenant and of the batch.")
    business_date: str | None = None
    by: str
    reason: str
    expires: str = Field(description="A duration (90s, 24h) or a timestamp.")


def _run(step: GateStep, request: Request) -> Report:
    return run_gate(step.project, step.feed, request, step.progress)


def _judge(step: GateStep, config: Judge) -> Report:
    """Judge the open batches, and publish those that pass."""
    return _run(step, Request(batch_ids=tuple(config.batches), automatic=config.automatic))


def _sweep(step: GateStep, config: Sweep) -> Report:
    """Judge again the published batches whose landing rows have changed."""
    return _run(step, Request("sweep", days=config.days, automatic=True))


def _recover(step: GateStep, config: Recover) -> Report:
    """Call the feed's loader for every failing partition, and judge their batches again, in one run."""
    return recover(step.project, step.feed, among(config.batches), step.progress)


def _authorize(step: GateStep, config: Authorize) -> Report:
    """Authorize a revision of a batch's manifest as it now stands, and judge the batch."""
    authorize(step.project, step.feed, config.batch, config.revision, config.by, config.reason)
    return _run(step, Request(batch_ids=(config.batch,)))


def _waive(step: GateStep, config: Waive) -> Report:
    """Accept a batch's present findings for a time, and judge the batch."""
    try:
        day = date.fromisoformat(config.business_date) if config.business_date else None
    except ValueError:
        raise UsageError(f"business_date {config.business_date} is not a date such as 2026-09-22.") from None
    waiver = waive(
        step.project,
        step.feed,
        config.batch,
        tenants=config.tenants,
        business_date=day,
        by=config.by,
        reason=config.reason,
        expires=config.expires,
    )
    step.progress(f"Waiver {waiver.waiver_id} accepts {len(waiver.findings)} findings until {waiver.expires_at}.")
    return _run(step, Request(batch_ids=(config.batch,)))


def feed_jobs(gated: GatedFeed) -> dict[str, dg.JobDefinition]:
    """Return the jobs by their last word; each is named `<feed>_<word>`."""
    return {
        "judge": _job(gated, "judge", Judge, _judge),
        "sweep": _job(gated, "sweep", Sweep, _sweep),
        "recover": _job(gated, "recover", Recover, _recover),
        "authorize": _job(gated, "authorize", Authorize, _authorize),
        "waive": _job(gated, "waive", Waive, _waive),
    }


def _job(
    gated: GatedFeed, word: str, settings: type[dg.Config], work: Callable[[GateStep, Any], Report]
) -> dg.JobDefinition:
    """A refusal is a result, shown by red partitions, so the run itself succeeds. It fails when there is none."""

    @dg.op(
        name=f"{word}_{gated.name}",
        description=work.__doc__,
        config_schema=settings.to_config_schema().as_field(),
        out={},
    )
    def step_op(context: dg.OpExecutionContext) -> Iterator[Any]:
        with gate_step(context, gated) as step:
            try:
                report = work(step, settings(**context.op_config))
            except LoaderError:
                yield from step.record()
                raise
            step.log(report)
            yield from step.record()
            if complaints := unshown_refusals(report):
                raise dg.Failure("\n".join(complaints))

    @dg.job(name=f"{gated.name}_{word}", description=work.__doc__, tags=gated.tags, executor_def=dg.in_process_executor)
    def job() -> None:
        step_op.alias(word)()

    return job
