"""Writes a feed's events to Dagster's log, and colours its partitions.

Dagster colours a partition, and puts a "failed" banner on it, by the last run that planned it. So to turn a
partition red we record a failed run that plans it, and to turn it back we plan it again in a run that succeeds.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import dagster as dg

from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import FeedAssets

# More events than this are written straight to the log, and so are not in the run's own stream of events.
_MOST_IN_STREAM = 200
_WORTH_POOLING = 20
_PURPOSES = {
    "failing": "Marks failing partitions red",
    "not_failing": "Clears red from partitions",
    "from_ledger": "Records the gate's verdicts",
}


class EventLog:
    """Events go into the step's run. A sensor has no step, so its events go into a run that executes nothing."""

    def __init__(
        self, instance: dg.DagsterInstance, gated: FeedAssets, step: dg.OpExecutionContext | None = None
    ) -> None:
        self.instance, self._gated, self._step = instance, gated, step
        self._written, self._opened_at = 0, time.time()

    def write(self, some: Sequence[internals.Event]) -> None:
        """Put events in the step's own stream, where Dagster dates them now, unless they report an older judgement."""
        if not self._step or len(some) > _MOST_IN_STREAM:
            self.store(some)
            return
        for event in some:
            if (internals.judged_at(event) or self._opened_at) < self._opened_at:
                self.store([event])
            else:
                self._count(1)
                internals.log_event(self._step, event)

    def store(self, some: Sequence[internals.Event]) -> None:
        """Write events straight to the log. They are not in the result of the step's run."""
        self._count(len(some))
        if some:
            internals.store_events(self.instance, self._run, some)

    def plan(self, asset: dg.AssetKey, keys: Collection[str]) -> None:
        """Make the run that holds the events the last to have planned these keys."""
        self._count(len(keys))
        if keys:
            internals.plan(self.instance, self._run, asset, keys)

    def take_over(self, asset: dg.AssetKey, keys: set[str]) -> None:
        """Plan again the keys that earlier runs planned, which removes those runs' `failed` banners."""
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
            self.instance, f"{self._gated.safe_name}_{word}", message, tags, failed=word == "failing"
        )

    def _count(self, more: int) -> None:
        if self._written <= _WORTH_POOLING < self._written + more:
            internals.pool_connections(self.instance)
        self._written += more
