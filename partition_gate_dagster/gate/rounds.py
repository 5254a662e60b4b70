"""Runs the gate once for all the batches that one commit can take, and again for those that it could not decide."""

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport
from partition_gate_dagster.gate.cancelled import leave_out_cancelled
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.feed_run import FeedRun
from partition_gate_dagster.gate.gate_run import OnReceipts, carry_out
from partition_gate_dagster.gate.moved_rows import with_linked_batches
from partition_gate_dagster.text import counted


class Rounds:
    """`contexts` has one for each feed of a delivery, or just one."""

    def __init__(self, contexts: list[Context], before_sealing: OnReceipts, on_sealed: OnReceipts) -> None:
        self._contexts, self._before_sealing, self._on_sealed = contexts, before_sealing, on_sealed
        self._session, self._request = contexts[0].session, contexts[0].request
        self._decided: list[dict[str | None, BatchReport]] = [{} for _ in contexts]
        self.first_gate_run_id: str | None = None

    @property
    def batches(self) -> list[BatchReport]:
        return [
            batch
            for of_feed in self._decided
            for batch in sorted(of_feed.values(), key=lambda batch: (batch.batch_id is None, batch.batch_id))
        ]

    def decide(self, batch_ids: set[str], alarms: list[list[str]]) -> None:
        """`alarms` has a list for each feed."""
        db, repeated = self._session.db, set[str]()
        batch_ids, *waiting = self._in_groups(self._with_linked(batch_ids))
        while batch_ids or waiting or any(alarms):
            if waiting and not batch_ids:
                batch_ids = waiting.pop(0)
            runs = self._run(batch_ids, alarms)
            deferred = {batch_id for run in runs for batch_id in run.deferred}
            if db.closed:
                if left := deferred.union(*waiting):
                    raise GateError(f"The connection was lost with {counted(len(left), 'batch')} to judge. Run again.")
                break
            # One batch's unreadable value must not keep the others from their own decisions.
            if unreadable := {batch_id for run in runs for batch_id in run.unreadable_batches()}:
                batch_ids -= unreadable
                continue
            overtaken = {batch_id for run in runs for batch_id in run.overtaken_batches()} - repeated
            repeated |= overtaken
            batch_ids, alarms = deferred | overtaken, [[] for _ in alarms]

    def _in_groups(self, batch_ids: set[str]) -> list[set[str]]:
        if self._request.audit_only or not batch_ids:
            return [batch_ids]
        return self._contexts[0].tables.published.commit_groups(batch_ids)

    def _with_linked(self, batch_ids: set[str]) -> set[str]:
        if self._request.adoption or any(context.obstacles for context in self._contexts):
            return set(batch_ids)
        return with_linked_batches(self._session.db, [context.tables for context in self._contexts], batch_ids)

    def _run(self, batch_ids: set[str], alarms: list[list[str]]) -> list[FeedRun]:
        runs = []
        for context, own_alarms, decided in zip(self._contexts, alarms, self._decided, strict=True):
            own = batch_ids - leave_out_cancelled(context, batch_ids)
            if own or own_alarms:
                self._session.progress(f"Judging {counted(len(own), 'batch')} of {context.tables.feed.name}")
                runs.append((FeedRun(context, sorted(own), own_alarms, list(decided.values())), decided))
        if runs:
            carry_out([run for run, _ in runs], self._before_sealing, self._on_sealed)
            self.first_gate_run_id = self.first_gate_run_id or runs[0][0].id
        for run, decided in runs:
            _merge(decided, run)
        return [run for run, _ in runs]


def _merge(decided: dict[str | None, BatchReport], run: FeedRun) -> None:
    """A batch that is judged twice has its later decision, and all that both runs published."""
    for batch in run.reports():
        earlier = decided.get(batch.batch_id)
        if earlier and earlier.publication:
            batch = batch.model_copy(update={"publication": earlier.publication.then(batch.publication)})
        decided[batch.batch_id] = batch
