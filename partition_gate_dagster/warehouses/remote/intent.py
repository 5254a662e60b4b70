"""Keeps a merge and its record together, though no transaction spans the warehouse and the ledger.

1. The plan's partitions are stored in a table of their own, the ticket, without which the merge cannot start.
2. The intent, with the plan, is committed in the ledger, over the connection that holds the feed's lock.
3. The merge makes one Iceberg commit.
4. One transaction records the publication and deletes the intent.

Whoever takes the lock and finds an intent first makes sure that its merge can no longer commit: it drops or empties
the ticket, and ends the query. Only then does it look at the table, and either do step 4 or delete the intent.
"""

from collections.abc import Sequence

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.ledger.statement import Statement, execute_all
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import OutcomeUnknownError
from partition_gate_dagster.warehouses.remote.engine import Engine, EngineError
from partition_gate_dagster.warehouses.remote.partitions import key_of, published_around, published_key


class Intents:
    def __init__(self, engine: Engine, feed: Feed) -> None:
        self._engine, self._db, self._feed = engine, engine.db, feed

    def carry_out(
        self,
        publication_id: int,
        ticket: Sql,
        merge: Sql,
        record: Sequence[Statement],
        witness: BatchPartition,
        *,
        writes: bool,
    ) -> None:
        """`witness` is a partition that the merge writes; or, if it `writes` none, one that it empties."""
        [intent] = self._db.rows(
            "warehouses/remote/record_intent.sql",
            feed=self._feed.name,
            publication_id=publication_id,
            published=self._feed.published.relation.text,
            ticket=ticket.text,
            witness=witness,
            writes=writes,
            plan=record,
        )
        failure = None
        try:
            self._engine.rows("{{ merge }}", merge=merge)
        except EngineError as error:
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

    def finish_pending(self) -> list[str]:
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
        # This fails if the lock was lost: the intent is then its next holder's to finish.
        self._db.execute("select 1")
        self._cancel(Sql(intent["ticket"]))
        witness = BatchPartition.of(intent)
        try:
            newest = self._engine.value(
                "newest_publication.sql",
                published=Sql(intent["published_relation"]),
                around=published_around(self._engine, [witness]),
                published_key=published_key(self._engine),
                key=key_of(witness),
            )
        except EngineError as error:
            if error.cause != "no table":
                raise
            newest = None
        return bool(newest == (intent["publication_id"] if intent["writes"] else None))

    def _cancel(self, ticket: Sql) -> None:
        try:
            self._engine.rows("drop table if exists {{ ticket }}", ticket=ticket)
        except EngineError:
            # Some catalogs refuse every drop. A merge also fails on a ticket that is empty.
            self._engine.rows("delete from {{ ticket }}", ticket=ticket)
        self._engine.end_merges(ticket)

    def _close(self, intent: Row, *, committed: bool) -> None:
        with self._db.transaction():
            self._db.execute("delete from {{ ledger }}.intent where feed = {{ feed }}", feed=self._feed.name)
            if committed and intent["plan"]:
                execute_all(self._db, (Statement(*one) for one in intent["plan"]))
            elif committed:
                # An earlier release stored the record as SQL.
                self._db.execute("{{ record }}", record=Sql(intent["record"]))
