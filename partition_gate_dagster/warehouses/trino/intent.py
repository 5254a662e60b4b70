"""Keeps a merge and its record together, though no transaction spans Trino and the ledger.

1. The plan's partitions are stored in a table of their own, the ticket, without which the merge cannot start.
2. The intent is committed in the ledger, over the connection that holds the feed's lock.
3. The merge makes one Iceberg commit.
4. One transaction records the publication and deletes the intent.

Whoever takes the lock and finds an intent first makes sure that its merge can no longer commit: it drops the ticket
and ends the query. Only then does it look at the table, and either do step 4 or delete the intent.
"""

import time
from contextlib import suppress

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import PATIENCE_SECONDS, Row
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import OutcomeUnknownError
from partition_gate_dagster.warehouses.trino.cluster import NOT_FOUND, Cluster, TrinoError
from partition_gate_dagster.warehouses.trino.partitions import PUBLISHED, key_of, published_around


class Intents:
    def __init__(self, cluster: Cluster, feed: Feed) -> None:
        self._cluster, self._db, self._feed = cluster, cluster.db, feed

    def carry_out(
        self, publication_id: int, ticket: Sql, merge: Sql, record: Sql, witness: BatchPartition, *, writes: bool
    ) -> None:
        """`witness` is a partition that the merge writes; or, if it `writes` none, one that it empties."""
        [intent] = self._db.rows(
            "warehouses/trino/record_intent",
            feed=self._feed.name,
            publication_id=publication_id,
            published=self._feed.published.relation.text,
            ticket=ticket.text,
            witness=witness,
            writes=writes,
            record=record.text,
        )
        failure = None
        try:
            self._cluster.rows("{{ merge }}", merge=merge)
        except TrinoError as error:
            failure = error
        try:
            # An error does not prove that nothing was committed: it may be the answer that was lost.
            committed = failure is None or self._was_committed(intent)
            self._close(intent, committed=committed)
        except GateError as error:
            raise OutcomeUnknownError(str(failure or error)) from None
        if failure and not committed:
            raise failure

    def require_none(self) -> None:
        """Publications are recorded in their order, so none can begin while the outcome of another is unknown."""
        if self._db.value("select 1 from {{ ledger }}.intent where feed = {{ feed }}", feed=self._feed.name):
            raise GateError("The outcome of the publication before it is not yet known. Run again.")

    def settle(self) -> list[str]:
        notices = []
        for intent in self._db.rows("select * from {{ ledger }}.intent where feed = {{ feed }}", feed=self._feed.name):
            committed = self._was_committed(intent)
            self._close(intent, committed=committed)
            outcome = "It had gone through, and is now recorded" if committed else "It changed nothing, and now cannot"
            notices.append(
                f"An earlier command stopped during publication {intent['publication_id']} "
                f"to {self._feed.published.label}. {outcome}."
            )
        return notices

    def _was_committed(self, intent: Row) -> bool:
        # This fails if the lock was lost: the intent is then its next holder's to settle.
        self._db.execute("select 1")
        self._cluster.rows("drop table if exists {{ ticket }}", ticket=Sql(intent["ticket"]))
        self._end_queries_on(intent["ticket"])
        witness = BatchPartition.of(intent)
        try:
            newest = self._cluster.value(
                "newest_publication",
                published=Sql(intent["published_relation"]),
                around=published_around([witness]),
                published_key=PUBLISHED.key,
                key=key_of(witness),
            )
        except TrinoError as error:
            if error.code not in NOT_FOUND:
                raise
            newest = None
        return bool(newest == (intent["publication_id"] if intent["writes"] else None))

    def _end_queries_on(self, ticket: str) -> None:
        """A query outlives its client, and its tasks outlive it: one of them may be committing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while at_work := self._cluster.rows("merges_at_work", ticket=ticket):
            if time.monotonic() > deadline:
                raise GateError(
                    f"Trino's query {at_work[0][0]} of an earlier gate will not end. End it, and run again."
                )
            for (query_id,) in at_work:
                # It may have ended already, or not be ours to end.
                with suppress(TrinoError):
                    self._cluster.rows("kill_query", query_id=query_id)
            time.sleep(0.5)

    def _close(self, intent: Row, *, committed: bool) -> None:
        with self._db.transaction():
            self._db.execute("delete from {{ ledger }}.intent where feed = {{ feed }}", feed=self._feed.name)
            if committed:
                self._db.execute("{{ record }}", record=Sql(intent["record"]))
