"""One connection to the warehouse, which runs named SQL."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, Self

import psycopg2
from psycopg2 import errorcodes, extensions

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.project.profile import Profile
from partition_gate_dagster.templates import Sql, identifier, render

Row = dict[str, Any]

# How long the gate keeps giving way to a loader or a reader before it gives up.
PATIENCE_SECONDS = 300
_COMMIT = "commit; reset lock_timeout"


class WarehouseError(GateError):
    """PostgreSQL could not be reached, or refused a statement."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def is_bad_value(self) -> bool:
        """Whether a value in some row was at fault, as when text is no date."""
        return (self.code or "").startswith("22")


class Database:
    """A session in autocommit mode. `name` names a template, and `values` are its template's."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.ledger = identifier(profile.ledger_schema)
        self.patience_seconds: float = PATIENCE_SECONDS
        self._in_use = threading.RLock()
        try:
            self._connection = psycopg2.connect(
                **profile.parameters, application_name="partition-gate", client_encoding="UTF8"
            )
        except psycopg2.Error as error:
            raise WarehouseError(
                f"Cannot connect to PostgreSQL as {profile.address}: {_first_line(error)}. "
                f"Check the server, and target `{profile.ledger_target}` in {profile.directory / 'profiles.yml'}."
            ) from None
        self._connection.autocommit = True
        for caster in (extensions.PYDATE, extensions.PYDATETIME, extensions.PYDATETIMETZ):
            extensions.register_type(_within_range(caster), self._connection)
        try:
            self.execute("ledger/configure.sql", role=Sql(profile.role or ""))
        except WarehouseError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def closed(self) -> bool:
        return bool(self._connection.closed)

    def render(self, name: str, /, **values: object) -> Sql:
        return render(name, ledger=self.ledger, **values)

    def execute(self, name: str, /, **values: object) -> int:
        """Run the statements, and return how many rows the last one touched."""
        with self._cursor() as cursor:
            cursor.execute(self.render(name, **values))
            return cursor.rowcount

    def rows(self, name: str, /, **values: object) -> list[Row]:
        return list(self.stream(name, **values))

    def stream(self, name: str, /, **values: object) -> Iterator[Row]:
        """Give the rows one at a time. Of two columns with one name, the later counts."""
        with self._cursor() as cursor:
            cursor.execute(self.render(name, **values))
            columns = [column.name for column in cursor.description or ()]
            yield from (dict(zip(columns, row, strict=True)) for row in cursor)

    def column(self, name: str, /, **values: object) -> list[Any]:
        with self._cursor() as cursor:
            cursor.execute(self.render(name, **values))
            return [row[0] for row in cursor]

    def value(self, name: str, /, **values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next(iter(self.column(name, **values)), None)

    def copy(self, name: str, stream: IO[Any], /, **values: object) -> None:
        """Run a COPY statement that reads from, or writes to, the stream."""
        with self._cursor() as cursor:
            cursor.copy_expert(self.render(name, **values), stream)

    @contextmanager
    def transaction(self, begin: str = "begin transaction", /, **values: object) -> Iterator[None]:
        with self._finishing():
            self.execute(begin, **values)
            yield

    @contextmanager
    def snapshot(self, relations: Sequence[Sql], timezone: str = "UTC") -> Iterator[None]:
        self.begin_snapshot(relations, timezone)
        with self._finishing():
            yield

    def begin_snapshot(self, relations: Sequence[Sql], timezone: str = "UTC") -> None:
        """Open a transaction that sees one state of the relations, and in which nobody can truncate or swap them."""
        found = self.rows("ledger/lockable_relations.sql", relations=relations) if relations else []
        self._begin_giving_way(
            "ledger/begin_snapshot.sql",
            relations=[Sql(row["name"]) for row in found],
            lockable=[Sql(row["name"]) for row in found if row["lockable"]],
            timezone=timezone,
            patience=f"{self.patience_seconds}s",
        )

    def alter(self, name: str, /, **values: object) -> None:
        """Run DDL in a transaction of its own, without making readers queue behind it."""
        with self.altering(Sql("begin"), lambda: self.render(name, **values)):
            pass

    @contextmanager
    def altering(self, begin: Sql, statements: Callable[[], Sql]) -> Iterator[None]:
        """Open a transaction whose first statements are DDL. While a table is in use, it gives way and begins again."""
        patience = f"{self.patience_seconds}s"
        self._begin_giving_way("ledger/begin_alter.sql", begin=begin, statements=statements, patience=patience)
        with self._finishing():
            yield

    def cancel(self) -> None:
        """Interrupt the statement that another thread is running."""
        with suppress(psycopg2.Error):
            self._connection.cancel()

    def keep_alive(self) -> None:
        """Show the server that this process still runs. Safe to call from another thread."""
        with self._in_use, suppress(WarehouseError):
            status = self._connection.get_transaction_status()
            # A transaction may be waiting for a warehouse in another database.
            waits = status == extensions.TRANSACTION_STATUS_INTRANS and self.profile.ledger_is_apart
            if status == extensions.TRANSACTION_STATUS_IDLE or waits:
                self.execute("select 1")

    def _begin_giving_way(self, name: str, **values: object) -> None:
        deadline = time.monotonic() + self.patience_seconds
        while True:
            try:
                self.execute(name, **values)
                return
            except WarehouseError as error:
                self._roll_back()
                if error.code not in (errorcodes.LOCK_NOT_AVAILABLE, errorcodes.DEADLOCK_DETECTED):
                    raise
                if time.monotonic() > deadline:
                    raise WarehouseError(
                        f"Another session has kept a table locked for {self.patience_seconds} seconds. "
                        "Find it in pg_stat_activity, and run again when it is done.",
                        error.code,
                    ) from None
            time.sleep(0.2)

    @contextmanager
    def _finishing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._roll_back()
            raise
        self.execute(_COMMIT)

    def _roll_back(self) -> None:
        with suppress(WarehouseError):
            self.execute("rollback; reset lock_timeout")

    @contextmanager
    def _cursor(self) -> Iterator[extensions.cursor]:
        try:
            with self._in_use, self._connection.cursor() as cursor:
                yield cursor
        except psycopg2.Error as error:
            if self.closed:
                raise WarehouseError(f"The connection to PostgreSQL was lost: {_first_line(error)}.") from None
            raise WarehouseError(f"PostgreSQL says: {_first_line(error)}.", error.pgcode) from None


def _within_range(caster: Any) -> Any:
    """Read a date or time that Python cannot hold as its first or last, as psycopg2 reads an infinite one."""

    def cast(text: str | bytes | None, cursor: extensions.cursor) -> Any:
        try:
            return caster(text, cursor)
        except ValueError:
            return caster("-infinity" if str(text).endswith("BC") else "infinity", cursor)

    return extensions.new_type(caster.values, caster.name, cast)


def _first_line(error: psycopg2.Error) -> str:
    # The rest of the message quotes the statement, and may quote a row's data.
    return (error.diag.message_primary or str(error)).strip().partition("\n")[0].rstrip(".")
