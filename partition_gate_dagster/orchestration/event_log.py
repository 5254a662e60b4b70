"""Writes a feed's events to Dagster's log, and colours its partitions.

Dagster colours a partition, and puts a "failed" banner on it, by the last run that planned it. So what turns a
partition red is a failed run that plans it, and whatever turns it back must plan it again.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import dagster as dg

from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import GatedFeed

# More events than this are written straight to the log, and so are not in the run's own stream of events.
_MOST_IN_STREAM = 200
_WORTH_POOLING = 20
_PURPOSES = {
    "failing": "Marks failing partitions red",
    "not_failing": "Clears red from partitions",
    "from_ledger": "Records the gate's verdicts",
}


class EventLog:
    """Events belong to the step's run. With no step, as in the sensor, they get a run that executes nothing."""

    def __init__(
        self, instance: dg.DagsterInstance, gated: GatedFeed, step: dg.OpExecutionContext | None = None
    ) -> None:
        self.instance, self._gated, self._step = instance, gated, step
        self._written = 0

    def write(self, some: Sequence[internals.Event]) -> None:
        self._count(len(some))
        if self._step and len(some) <= _MOST_IN_STREAM:
            for event in some:
                internals.log_event(self._step, event)
        elif some:
            internals.store_events(self.instance, self._run, some)

    def write_summaries(self, results: Sequence[dg.AssetCheckEvaluation]) -> None:
        """These are about no partition, so they stay out of the result of a run that is about some."""
        if results:
            internals.store_events(self.instance, self._run, results)

    def plan(self, asset: dg.AssetKey, keys: Collection[str]) -> None:
        """Make the run that holds the events the last to have planned these keys."""
        self._count(len(keys))
        if keys:
            internals.plan(self.instance, self._run, asset, keys)

    def take_over(self, asset: dg.AssetKey, keys: set[str]) -> None:
        """Plan those of the keys that any run has planned, so that no earlier run's banner outlives a new event."""
        self.plan(asset, internals.ever_planned(self.instance, asset, keys))

    def mark_red(self, reasons: Sequence[dg.AssetObservation]) -> None:
        """Turn each observed partition red. Its panel leads to its observation, which gives the reason."""
        if not reasons:
            return
        self._count(len(reasons))
        internals.store_events(self.instance, self._failing_run, reasons)
        for asset in dict.fromkeys(reason.asset_key for reason in reasons):
            keys = [str(reason.partition) for reason in reasons if reason.asset_key == asset]
            internals.plan(self.instance, self._failing_run, asset, keys)

    def clear_red(self, keys: Mapping[dg.AssetKey, Collection[str]]) -> None:
        """Give these partitions back the colour that they had: green if they were ever materialized, else grey."""
        for asset, some in keys.items():
            if some:
                self._count(len(some))
                internals.plan(self.instance, self._not_failing_run, asset, some)
                internals.forget_cached_colours(self.instance, [asset])

    @cached_property
    def _run(self) -> dg.DagsterRun:
        return self._step.run if self._step else self._finished_run("from_ledger")

    @cached_property
    def _failing_run(self) -> dg.DagsterRun:
        return self._finished_run("failing")

    @cached_property
    def _not_failing_run(self) -> dg.DagsterRun:
        return self._finished_run("not_failing")

    def _finished_run(self, word: str) -> dg.DagsterRun:
        purpose = _PURPOSES[word]
        # Dagster shows `user` as who launched a run, and "Manually launched" where there is none.
        tags = {"user": "Partition Gate", "purpose": purpose, **self._gated.tags}
        message = f"{purpose}. Nobody launched this run, and it executes nothing."
        return internals.finished_run(
            self.instance, f"{self._gated.name}_{word}", message, tags, failed=word == "failing"
        )

    def _count(self, more: int) -> None:
        if self._written <= _WORTH_POOLING < self._written + more:
            internals.pool_connections(self.instance)
        self._written += more
