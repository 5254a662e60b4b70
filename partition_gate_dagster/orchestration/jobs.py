"""A feed's unpartitioned jobs. They cost the same for 2,000 scattered partitions as for one."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from partition_gate_dagster.durations import parse_duration
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.take_backs import Signed
from partition_gate_dagster.operations.authorize import authorize
from partition_gate_dagster.operations.prune import prune
from partition_gate_dagster.operations.recover import LoaderError, among, recover, require_judged
from partition_gate_dagster.operations.take_back import TakenBack, erase, withdraw
from partition_gate_dagster.operations.waive import waive
from partition_gate_dagster.orchestration.asset_specs import dagster_owner
from partition_gate_dagster.orchestration.events import moment, partition_name
from partition_gate_dagster.orchestration.gate_step import GateStep, gate_step
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.text import counted

_MOST_LOGGED = 50
_OTHER_FIELD_NAMES = {"batch": ["batches"], "tenant": ["tenants"], "date": ["business_date"]}


class Judge(dg.Config):
    batches: list[str] = Field(default=[], description="The batches to judge. With none, every open batch.")
    automatic: bool = Field(default=False, description="Let partitions that are not yet due wait, and stay grey.")


class Sweep(dg.Config):
    days: int | None = Field(default=None, ge=0, description="Only batches dated or first published so recently.")


class Recover(dg.Config):
    batches: list[str] = Field(default=[], description="Only these batches. With none, every gap that is due.")


class Authorize(dg.Config):
    batch: str = Field(description="The batch's id.")
    revision: str | None = Field(default=None, description="The manifest's revision. Needed only if it has several.")
    by: str = Field(description="Who authorizes it.")
    reason: str = Field(description="Why. The ledger keeps this.")


class ByConsumer(dg.Config):
    by: str = Field(description="Who decides it: one of the feed's consumers, if it names any.")
    reason: str = Field(description="Why. The ledger keeps this.")


class Selection(ByConsumer):
    batch: str = Field(description="The batch's id.")
    tenants: list[str] = Field(default=[], description="The tenants that this is for. Give these, or `all_tenants`.")
    all_tenants: bool = Field(default=False, description="Every tenant of the batch, and the batch as a whole.")
    business_date: str | None = Field(default=None, description="Only this date, such as 2026-09-22.")


class Waive(Selection):
    expires: str = Field(description="When the findings reopen: a duration (90s, 24h) or a timestamp.")


class Rehearsable(dg.Config):
    dry_run: bool = Field(default=False, description="Only say in the run's log what would be done.")


class Withdraw(Selection, Rehearsable):
    undo: bool = Field(default=False, description="Lift the withdrawal, and judge the batch again.")


class Erase(ByConsumer, Rehearsable):
    tenant: str = Field(
        description="The tenant to erase. This is permanent and cannot be undone, so try `dry_run` first."
    )


class Prune(Rehearsable):
    older_than: str = Field(description="Only runs older than this duration, such as 90d.")


def _judge(step: GateStep, config: Judge) -> Report:
    """Judge the open batches, and publish those that pass."""
    return step.run(Request(batch_ids=tuple(config.batches), automatic=config.automatic))


def _sweep(step: GateStep, config: Sweep) -> Report:
    """Judge again the published batches whose landing rows have changed."""
    return step.run(Request("sweep", days=config.days, automatic=True))


def _recover(step: GateStep, config: Recover) -> Report:
    """Call the feed's loader for every failing partition, and judge their batches again, in one run."""
    require_judged(step.project, step.feed, config.batches)
    with step.judging():
        return recover(step.project, step.feed, among(config.batches), step.progress)


def _authorize(step: GateStep, config: Authorize) -> Report | None:
    """Authorize a batch's manifest as it now stands, and judge the batch; or cancel a batch whose manifest is gone."""
    done = authorize(step.project, step.feed, config.batch, config.revision, config.by, config.reason)
    if done["cancelled"]:
        step.progress(f"{config.by} cancelled batch {config.batch}, which has no manifest any more.")
        return None
    step.progress(
        f"{config.by} authorized revision {done['manifest_revision']} of batch {config.batch}, which declares "
        f"{counted(done['expected_row_count'], 'row')} in {counted(done['partition_count'], 'partition')}."
    )
    return step.run(Request(batch_ids=(config.batch,)))


def _waive(step: GateStep, config: Waive) -> Report:
    """Accept a batch's present findings for a time, and judge the batch."""
    waiver = waive(
        step.project,
        step.feed,
        config.batch,
        tenants=_tenants(config),
        business_date=_business_date(config),
        by=_consumer(step, config.by),
        reason=config.reason,
        expires=config.expires,
    )
    accepted = counted(len(waiver.findings), "finding")
    step.progress(f"Waiver {waiver.waiver_id} accepts {accepted} until {moment(waiver.expires_at)}.")
    return step.run(Request(batch_ids=(config.batch,)))


def _withdraw(step: GateStep, config: Withdraw) -> Report | None:
    """Take a batch's published rows back at once. The same rows do not go out again unless this is undone."""
    taken = withdraw(
        step.project,
        step.feed,
        config.batch,
        _signed(step, config),
        tenants=_tenants(config),
        business_date=_business_date(config),
        undo=config.undo,
        progress=step.progress,
    )
    if not config.undo:
        _log_taken(step, "Would withdraw" if config.dry_run else "Withdrew", taken)
        return None
    _log_taken(step, "Would lift the withdrawal of" if config.dry_run else "Lifted the withdrawal of", taken)
    return None if config.dry_run else step.run(Request(batch_ids=(config.batch,)))


def _erase(step: GateStep, config: Erase) -> None:
    """Permanently remove a tenant's published rows from all of history, and ignore that tenant from then on."""
    taken = erase(step.project, step.feed, config.tenant, _signed(step, config), step.progress)
    _log_taken(step, "Would erase" if config.dry_run else "Erased", taken)


def _prune(step: GateStep, config: Prune) -> None:
    """Delete the ledger's detail and the bundles of old runs that nothing depends on. No published row is removed."""
    try:
        age = parse_duration(config.older_than)
    except ValueError as error:
        raise UsageError(f"older_than: {error}.") from None
    done = prune(step.project, step.feed, age, dry_run=config.dry_run, progress=step.progress)
    verb, runs = "Would prune" if config.dry_run else "Pruned", counted(len(done.gate_run_ids), "run")
    step.progress(f"{verb} the detail and bundles of {runs}. Still needed: {counted(done.runs_kept, 'older run')}.")


def _log_taken(step: GateStep, verb: str, taken: list[TakenBack]) -> None:
    rows = sum(one.row_count for one in taken)
    step.progress(f"{verb} {counted(rows, 'row')} in {counted(len(taken), 'partition')}.")
    for one in taken[:_MOST_LOGGED]:
        where = f"{partition_name(one.tenant_id, one.business_date)} (batch {one.batch_id} of {one.feed})"
        step.progress(f"{where}: {counted(one.row_count, 'row')}")


def _signed(step: GateStep, config: Withdraw | Erase) -> Signed:
    return Signed(_consumer(step, config.by), config.reason, config.dry_run)


def _tenants(config: Selection) -> list[str]:
    if bool(config.tenants) == config.all_tenants:
        raise UsageError("Name the tenants under `tenants`, or set `all_tenants: true`; one of the two.")
    return config.tenants


def _business_date(config: Selection) -> date | None:
    try:
        return date.fromisoformat(config.business_date) if config.business_date else None
    except ValueError:
        raise UsageError(f"business_date {config.business_date} is not a date such as 2026-09-22.") from None


def _consumer(step: GateStep, by: str) -> str:
    """Take a consumer as the asset's page spells it too: `team:finance_ops` or `finance_ops` for `finance-ops`."""
    consumers = {dagster_owner(name).casefold(): name for name in step.feed.settings.owners.consumer}
    typed = by.strip().casefold()
    return consumers.get(typed) or consumers.get(f"team:{typed}") or by


def _in_form_terms(message: str, form: type[dg.Config]) -> str:
    """Replace each command-line flag in an error with the form's field. Commands in backticks stay as they are."""

    def field(found: re.Match[str]) -> str:
        flag = (found["flag"] or "").replace("-", "_")
        named = [name for name in (flag, *_OTHER_FIELD_NAMES.get(flag, ())) if name in form.model_fields]
        return f"`{named[0]}`" if named else found[0]

    return re.sub(r"`[^`]*`|(?<!\S)--(?P<flag>[a-z][a-z-]*)", field, message)


def feed_jobs(gated: GatedFeed) -> dict[str, dg.JobDefinition]:
    """Return the jobs by their last word; each is named `<feed>_<word>`."""
    return {
        "judge": _job(gated, "judge", Judge, _judge),
        "sweep": _job(gated, "sweep", Sweep, _sweep),
        "recover": _job(gated, "recover", Recover, _recover),
        "authorize": _job(gated, "authorize", Authorize, _authorize),
        "waive": _job(gated, "waive", Waive, _waive),
        "withdraw": _job(gated, "withdraw", Withdraw, _withdraw),
        "erase": _job(gated, "erase", Erase, _erase),
        "prune": _job(gated, "prune", Prune, _prune),
    }


def _job(
    gated: GatedFeed, word: str, settings: type[dg.Config], work: Callable[[GateStep, Any], Report | None]
) -> dg.JobDefinition:
    """The run succeeds when red partitions show a refusal, and fails when no partition can show it."""

    @dg.op(name=f"{word}_{gated.name}", description=work.__doc__, out={})
    def step_op(context: dg.OpExecutionContext, config: settings) -> Iterator[Any]:  # type: ignore[valid-type]
        with gate_step(context, gated) as step:
            try:
                report = work(step, config)
            except LoaderError:
                yield from step.record()
                raise
            except UsageError as error:
                raise UsageError(_in_form_terms(str(error), settings)) from None
            if report:
                step.log(report)
            yield from step.record()
            if report and (complaints := step.unshown_refusals(report)):
                raise dg.Failure("\n".join(complaints))

    # The Launchpad shows a job's tags, but not its description.
    tags = gated.tags | ({"warning": "Erasing is permanent and cannot be undone"} if word == "erase" else {})

    @dg.job(name=f"{gated.name}_{word}", description=work.__doc__, tags=tags, executor_def=dg.in_process_executor)
    def job() -> None:
        step_op.alias(word)()

    return job
