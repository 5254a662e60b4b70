"""Reports an error that keeps feeds from being judged: in the ledger if it can be reached, and always in Dagster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import dagster as dg

from partition_gate_dagster.alerts import record_fault
from partition_gate_dagster.alerts.faults import described
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.request import Progress
from partition_gate_dagster.operations.recover import LOADER_ERRORS
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import FeedAssets
from partition_gate_dagster.orchestration.summaries import record_not_judged


@contextmanager
def reporting_faults(instance: dg.DagsterInstance, feeds: Sequence[FeedAssets], progress: Progress) -> Iterator[None]:
    """Report any error of the block as a fault of these feeds, and raise it again."""
    try:
        yield
    except LOADER_ERRORS:
        raise
    except Exception as error:
        # With a profile that cannot be read, there is no ledger to record it in.
        with suppress(GateError):
            record_fault(feeds[0].project.for_triggers, [feed.name for feed in feeds], error, progress)
        for feed in feeds:
            record_not_judged(EventLog(instance, feed), feed, described(error))
        raise
