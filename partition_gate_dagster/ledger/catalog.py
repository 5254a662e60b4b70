"""What PostgreSQL's catalog says about a relation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from partition_gate_dagster.ledger.column_types import widens
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.templates import Sql


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    # Whether its values are hashed in their binary form. That of a user-defined type would hold the type's OID.
    has_binary_form: bool = True
    generated: bool = False
    # Set for fingerprints of release 0.1, which include that OID.
    type_oid: int | None = None
    # The type beneath it, if `type` is a domain.
    domain_over: str | None = None
    # Set by `as_now_named`: its present type, where that is wider than the one that a stored fingerprint covered.
    widened_to: str | None = None

    @property
    def plain_type(self) -> str:
        """The type without a domain's default and constraints, which rows that were published earlier need not meet."""
        return self.domain_over or self.type

    @property
    def base_type(self) -> str:
        """The type without its length or precision."""
        return re.sub(r"\([-0-9,]+\)", "", self.type)


def as_now_named(covered: Sequence[Column], present: Sequence[Column]) -> list[Column] | None:
    """Find the columns that a fingerprint covered among the present ones. None if one is gone, or was retyped.

    A fingerprint holds no names, so a column that was renamed is found by its place among those with new names.
    One that was only widened is marked, so that `row_hash` hashes its values as they were.
    """
    old_names, by_name = {column.name for column in covered}, {column.name: column for column in present}
    new_names = (column.name for column in present if column.name not in old_names)
    found = []
    for column in covered:
        now = by_name.get(column.name if column.name in by_name else next(new_names, ""))
        if now is None or (now.domain_over and now.type != column.type and column.has_binary_form):
            return None
        same = now.type == column.type or now.plain_type == column.plain_type
        if not (same or widens(column.plain_type, now.plain_type)):
            return None
        found.append(replace(column, name=now.name, widened_to=None if same else now.plain_type))
    return found


def kind_of(db: Database, relation: Sql) -> str | None:
    """Return the relation's `relkind`, such as `v` for a view, or None if it does not exist."""
    kind: str | None = db.value(
        "select relkind::text from pg_class where oid = to_regclass({{ name }})", name=relation.text
    )
    return kind


def relation_exists(db: Database, relation: Sql) -> bool:
    return bool(db.value("select to_regclass({{ name }}) is not null", name=relation.text))


def columns_of(db: Database, relation: Sql) -> list[Column] | None:
    """Return the relation's columns in order, or None if it does not exist."""
    if not relation_exists(db, relation):
        return None
    return [Column(**row) for row in db.rows("ledger/list_columns.sql", relation=relation.text)]


def has_index(db: Database, relation: Sql, columns: Sequence[str | None]) -> bool:
    """Say whether a whole B-tree index begins with these columns. None stands for an expression, and matches none."""
    return bool(db.value("ledger/has_index.sql", relation=relation.text, columns=list(columns)))
