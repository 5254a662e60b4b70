"""Finds out whether a run is still working or its worker has died, whatever launched it.

Steps are listed in the feed's own ledger, so a run of another code location's feed is never taken for one of ours.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import dagster as dg

from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.instance_id import instance_id

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# A run holds no lock before or after its step, so there it counts as lost once this long has passed.
_LONGEST_OUTSIDE_STEP_SECONDS = 15 * 60

_OF_WORK = "{{ ledger }}.dagster_step where instance_id = {{ instance_id }} and work = {{ work }}"
_STEPS_AT_WORK = "select run_id from " + _OF_WORK
_END_STEP = "delete from " + _OF_WORK + " and run_id = {{ run_id }}"


class _Held(Exception):
    pass


@contextmanager
def alive(context: dg.OpExecutionContext, db: Database, work: str) -> Iterator[None]:
    """Hold a lock in the ledger for as long as the step works. PostgreSQL frees it if the worker dies."""
    step = {"instance_id": instance_id(context.instance), "work": work, "run_id": context.run_id}
    with advisory_lock(db, f"{work} in run {context.run_id}"):
        db.execute(
            "insert into {{ ledger }}.dagster_step values ({{ instance_id }}, {{ run_id }}, {{ work }})"
            " on conflict do nothing",
            **step,
        )
        try:
            yield
        finally:
            with suppress(WarehouseError):
                db.execute(_END_STEP, **step)


@contextmanager
def if_free(db: Database, name: str) -> Iterator[bool]:
    """Take an advisory lock and yield True, or yield False at once if another session holds it."""

    def give_up() -> None:
        raise _Held

    try:
        with advisory_lock(db, name, give_up):
            yield True
    except _Held:
        yield False


def run_in_flight(instance: dg.DagsterInstance, db: Database, work: str, tags: Mapping[str, str]) -> str | None:
    """Return the id of an unfinished run with this `work` or these tags. Runs whose worker died are failed first."""
    steps = {"instance_id": instance_id(instance), "work": work}
    # This finds runs launched from an asset's page too, which belong to none of our jobs.
    for run_id in db.column(_STEPS_AT_WORK, **steps):
        with if_free(db, f"{work} in run {run_id}") as free:
            if not free:
                return str(run_id)
            # Ask again: the step may have finished normally just before its lock was tried.
            if run_id in db.column(_STEPS_AT_WORK, **steps):
                if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
                    internals.fail_run(instance, run, "Its worker died. PostgreSQL undid what it had not committed.")
                db.execute(_END_STEP, **steps, run_id=run_id)
    for record in instance.get_run_records(dg.RunsFilter(tags=tags, statuses=_UNFINISHED)):
        run, waited = record.dagster_run, time.time() - record.update_timestamp.timestamp()
        if run.status is dg.DagsterRunStatus.QUEUED or waited < _LONGEST_OUTSIDE_STEP_SECONDS:
            return run.run_id
    return None
