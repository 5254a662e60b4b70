"""One request for several feeds. Each delivery is judged once, and a fault in one keeps no other from its turn."""

from collections.abc import Callable, Sequence

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Progress, Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project


def run_feeds(
    project: Project, feeds: Sequence[Feed], request: Request, progress: Progress, after: Callable[[Feed], object]
) -> Report:
    """`after` is called for each feed once it has been judged."""
    deliveries = {frozenset(one.name for one in project.delivery_of(feed)): feed for feed in feeds}
    reports, errors = [], {}
    for feed in deliveries.values():
        try:
            reports.append(run_gate(project, feed, request, progress))
        except GateError as error:
            if len(deliveries) == 1:
                raise
            errors[feed.name] = str(error)
        else:
            for judged in project.delivery_of(feed):
                after(judged)
    return Report(
        gate_run_id=next((report.gate_run_id for report in reports if report.gate_run_id), None),
        audit_only=request.audit_only,
        batches=[batch for report in reports for batch in report.batches],
        left_out={batch_id: why for report in reports for batch_id, why in report.left_out.items()},
        notices=[notice for report in reports for notice in report.notices],
        errors=errors,
    )
