"""Tells a run that is working from one whose worker died, whatever launched it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.orchestration.gated_feed import GatedFeed

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# A run outside its step holds no lock, so only time can show that it was lost there.
_LONGEST_OUTSIDE_STEP_SECONDS = 15 * 60


class _Held(Exception):
    pass


def _step_tag(gated: GatedFeed) -> str:
    return f"partition_gate/{gated.name}"


@contextmanager
def alive(context: dg.OpExecutionContext, gated: GatedFeed, db: Database) -> Iterator[None]:
    """Hold a lock in the warehouse for as long as the step works. PostgreSQL frees it if the worker dies."""
    with advisory_lock(db, f"{gated.name} in run {context.run_id}"):
        context.instance.add_run_tags(context.run_id, {_step_tag(gated): "working"})
        try:
            yield
        finally:
            context.instance.add_run_tags(context.run_id, {_step_tag(gated): "ended"})


@contextmanager
def if_free(db: Database, name: str) -> Iterator[bool]:
    """Hold an advisory lock and give True; or give False at once if somebody has it."""

    def give_up() -> None:
        raise _Held

    try:
        with advisory_lock(db, name, give_up):
            yield True
    except _Held:
        yield False


def run_in_flight(instance: dg.DagsterInstance, gated: GatedFeed, db: Database) -> str | None:
    """Return the id of a run that is at work on the feed, after failing any whose worker died."""
    # This finds runs launched from an asset's page too, which belong to none of our jobs.
    working = dg.RunsFilter(tags={_step_tag(gated): "working"}, statuses=_UNFINISHED)
    for run in instance.get_runs(working):
        with if_free(db, f"{gated.name} in run {run.run_id}") as free:
            # Ask again: the step may have ended well just before its lock was tried.
            if not free or run.run_id not in instance.get_run_ids(working):
                return run.run_id
        instance.report_run_failed(run, "Its worker died. The gate published each batch whole or not at all.")
    for record in instance.get_run_records(dg.RunsFilter(tags=gated.tags, statuses=_UNFINISHED)):
        run, waited = record.dagster_run, time.time() - record.update_timestamp.timestamp()
        if run.status is dg.DagsterRunStatus.QUEUED or waited < _LONGEST_OUTSIDE_STEP_SECONDS:
            return run.run_id
    return None
