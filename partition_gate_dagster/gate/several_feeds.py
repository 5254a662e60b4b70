"""One request for several feeds. Each delivery is judged once, and an error in one does not stop the others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Progress, Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import literal


class Outcome(NamedTuple):
    report: Report
    exit_code: int


def run_feeds(
    project: Project,
    names: Sequence[str],
    all_feeds: bool,
    request: Request,
    progress: Progress,
    on_judged: Callable[[Sequence[str]], object],
    on_fault: Callable[[Sequence[str], Exception], object],
) -> Outcome:
    """Judge the named feeds, all feeds, or the only one.

    `on_judged` is given the feeds of each delivery that was judged. `on_fault` is given the feeds that an error
    stopped, unless the cause is a wrong argument. If dbt cannot parse the project, it is given `names`.
    """
    # Text that the ledger cannot hold is refused here, where it is still known to be an argument.
    literal([*request.batch_ids, request.revision, *(dict(request.adoption or {}).values())])
    try:
        declared = project.declared
    except GateError as error:
        on_fault(names, error)
        raise
    chosen = [project.choose(name) for name in names or (declared if all_feeds else ())] or [project.choose()]
    deliveries = {frozenset(project.judged_with(name)): name for name in chosen}
    reports, errors, misconfigured = [], {}, False
    for name in deliveries.values():
        is_declared_rightly = False
        try:
            feed, *_ = project.delivery_of(project.feed(name))
            is_declared_rightly = True
            reports.append(run_gate(project, feed, request, progress))
        except Exception as error:
            on_fault([name], error)
            if len(deliveries) == 1 or not isinstance(error, GateError):
                raise
            errors[name] = str(error)
            misconfigured |= not is_declared_rightly
        else:
            on_judged(project.judged_with(name))
    report = Report(
        gate_run_id=next((report.gate_run_id for report in reports if report.gate_run_id), None),
        audit_only=request.audit_only,
        batches=[batch for report in reports for batch in report.batches],
        left_out={batch_id: why for report in reports for batch_id, why in report.left_out.items()},
        notices=[notice for report in reports for notice in report.notices],
        errors=errors,
    )
    return Outcome(report, UsageError.exit_code if misconfigured else report.exit_code)
