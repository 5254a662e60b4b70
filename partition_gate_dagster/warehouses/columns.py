"""What every warehouse asks of a landing table's columns, and how the published table follows them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, NoReturn

from partition_gate_dagster.errors import GateError, UsageError, suggest
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier

GATE_COLUMNS = ("_gate_batch_id", "_gate_tenant_id", "_gate_business_date", "_publication_id")
_CURRENT_COLUMNS = ("_current_batch_id", "_batch_age", "_is_fallback")

# A column's name, and its type as SQL.
Typed = tuple[str, Sql]


class ColumnChanges(NamedTuple):
    """What makes the published table's columns those of the landing table. A retyped one is dropped and added."""

    dropped: list[Column]
    added: list[Typed]
    widened: list[Typed]


class PublishedColumns(ABC):
    """A published table's columns. A warehouse supplies the methods whose names begin with an underscore."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._relation = feed, feed.published.relation

    def exists(self) -> bool:
        """Raises UsageError if the name is taken by a table that is not the gate's."""
        columns, feed = self._columns_of(self._relation), self._feed
        if columns is not None and not types_of(columns).keys() >= set(GATE_COLUMNS):
            raise UsageError(
                f"{feed.published.label} exists, and is not a table that the gate made. "
                f"Move it away, or set another partition_gate.publish_as in {feed.file}."
            )
        return columns is not None

    @property
    def columns(self) -> list[Column]:
        """Those that came from the landing table."""
        return [column for column in self._columns_of(self._relation) or [] if column.name not in GATE_COLUMNS]

    def was_renamed_from(self, relation: Sql) -> bool:
        return self.exists() and self._columns_of(relation) is None

    def column_conflicts(self) -> list[str]:
        """Name each column that could not follow the landing table with no loss. An empty table follows any change."""
        changes, feed = self._changes(), self._feed
        if not changes.dropped or not self._has_rows():
            return self._obstacles(changes)
        types = types_of(self._landing_columns())
        return [
            f"Column {column.name} is {column.type} in {feed.published.label}, but "
            + (f"{types[column.name]} in" if column.name in types else "is gone from")
            + f" {feed.landing.label}. {self._how_to_match(column, changes)} Then run again."
            for column in changes.dropped
        ]

    def _changes_to_follow(self) -> ColumnChanges:
        if conflicts := self.column_conflicts():
            raise GateError(conflicts[0])
        return self._changes()

    def _changes(self) -> ColumnChanges:
        wanted, present = {column.name: column for column in self._landing_columns()}, self.columns
        dropped, widened = [], []
        for column in present:
            new = wanted.get(column.name)
            if column.generated or (new and column.type in (new.type, new.plain_type)):
                continue
            if new and (column.plain_type == new.plain_type or self._widens(column.plain_type, new.plain_type)):
                widened.append((column.name, Sql(new.plain_type)))
            else:
                dropped.append(column)
        kept = {column.name for column in present if column not in dropped}
        added = [(name, Sql(column.plain_type)) for name, column in wanted.items() if name not in kept]
        return ColumnChanges(dropped, added, widened)

    def _widens(self, old_type: str, new_type: str) -> bool:
        """Say whether the warehouse can change a column from the one type to the other, and keep every value."""
        return False

    def _how_to_match(self, column: Column, changes: ColumnChanges) -> str:
        return "Restore it, or alter the published table to match."

    def _obstacles(self, changes: ColumnChanges) -> list[str]:
        """Say what keeps the gate from making changes that lose nothing."""
        return []

    @abstractmethod
    def _columns_of(self, relation: Sql) -> list[Column] | None: ...

    @abstractmethod
    def _landing_columns(self) -> list[Column]: ...

    @abstractmethod
    def _has_rows(self) -> bool: ...


def types_of(columns: Iterable[Column]) -> dict[str, str]:
    return {column.name: column.type for column in columns}


def as_covered(covered: Sequence[Column], columns: Sequence[Column], widens: Callable[[str, str], bool]) -> list[Sql]:
    """Select a table's `columns` as they will be once it follows those that a fingerprint covers."""
    types, selected = {column.name: column.plain_type for column in columns}, []
    for column in covered:
        name, present, wanted = identifier(column.name), types.get(column.name), column.widened_to or column.plain_type
        if present == wanted:
            selected.append(name)
        else:
            selected.append(
                Sql(f"cast({name if present and widens(present, wanted) else 'null'} as {wanted}) as {name}")
            )
    return selected


def column_or_expression(written: str, names: Collection[str]) -> Sql:
    """Return the SQL for a setting that may be either. The line break ends any comment in an expression."""
    return identifier(written) if written in names else Sql(f"({written}\n)")


def require_usable_columns(feed: Feed, names: list[str]) -> None:
    if taken := [name for name in names if name in GATE_COLUMNS + _CURRENT_COLUMNS]:
        raise UsageError(
            f"{feed.landing.label} has a column `{taken[0]}`, a name that the gate needs. "
            "Gate a view that gives it another."
        )
    for name in feed.settings.key:
        if name not in names:
            raise UsageError(no_column(feed, "partition_gate.key", name, names))


def no_column(feed: Feed, key: str, name: str, names: list[str]) -> str:
    return (
        f"{feed.file}, feed `{feed.name}`, {key}: {feed.landing.label} has no column `{name}`. {suggest(name, names)}"
    )


def refuse_missing(feed: Feed, node: Node, address: str) -> NoReturn:
    role = {feed.landing: "landing", feed.manifest: "manifest"}.get(node, "completions")
    remedy = f"Build it with `dbt build --select +{node.name}`" if node.materialized else "Create it"
    raise UsageError(
        f"The {role} table {node.label} of feed `{feed.name}` does not exist in {address}. "
        f"{remedy}, or correct its name in {feed.file}."
    )
