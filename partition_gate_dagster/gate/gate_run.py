"""One gate run, from top to bottom: pin the input, judge what is pinned, publish exactly that."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Receipt
from partition_gate_dagster.gate.feed_run import FeedRun
from partition_gate_dagster.gate.late_findings import add_late_findings
from partition_gate_dagster.gate.publication import NotClearedError, publish
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.interface import OutcomeUnknownError

OnReceipts = Callable[[list[Receipt]], None]


def carry_out(runs: list[FeedRun], before_sealing: OnReceipts, on_sealed: OnReceipts) -> None:
    """`runs` has one for each feed of a delivery, or just one. `before_sealing` can raise, to leave no judgement."""
    session = runs[0].context.session
    first, *others = (run.tables.inputs for run in runs)
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        for run in runs:
            run.prepare(Path(scratch, run.id))
        with first.pin(others) as snapshot:
            for run in runs:
                run.measure(snapshot)
            session.progress("Sealing the evidence")
            while True:
                for run in runs:
                    run.decide()
                    run.plan()
                if not add_late_findings(runs):
                    break
            before_sealing([receipt for run in runs for receipt in run.receipts])
            for run in runs:
                run.seal()
            on_sealed([receipt for run in runs for receipt in run.receipts])
            if not runs[0].context.request.audit_only:
                _publish(runs)


def _publish(runs: list[FeedRun]) -> None:
    """All feeds' plans go out in one transaction, or none does."""
    session = runs[0].context.session
    going = [run for run in runs if run.change.plan.batches]
    if not going:
        return
    try:
        if unsealed := [run.tables.feed.name for run in runs if run.evidence is None]:
            raise GateError(f"The evidence of {unsealed[0]} was not sealed.")
        session.progress(f"Publishing {counted(len(going[0].change.plan.batches), 'batch')}")
        ids = publish(session.db, [run.change for run in going])
    except GateError as error:
        problem = f"The publication failed, and changed nothing. {error}"
        if session.db.closed or isinstance(error, OutcomeUnknownError):
            problem = f"{error} The publication went through whole or not at all; run again to see which."
        for run in going:
            run.failed_to_publish(problem, worth_repeating=isinstance(error, NotClearedError))
    else:
        for run, publication_id in zip(going, ids, strict=True):
            run.published(publication_id)
