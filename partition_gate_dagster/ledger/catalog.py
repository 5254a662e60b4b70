"""What PostgreSQL's catalog says about a relation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.templates import Sql


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    # Whether its values are hashed in their binary form. That of a user-defined type would hold the type's OID.
    has_binary_form: bool = True
    generated: bool = False
    # Set where a stored fingerprint does hold such an OID.
    type_oid: int | None = None

    @property
    def base_type(self) -> str:
        """The type without its length or precision."""
        return re.sub(r"\([-0-9,]+\)", "", self.type)


def as_now_named(covered: Sequence[Column], present: Sequence[Column]) -> list[Column] | None:
    """Find the columns that a fingerprint covered among the present ones. None if one is gone, or has another type.

    A fingerprint holds no names, so a column that was renamed is found by its place among those with new names.
    """
    old_names, types = {column.name for column in covered}, {column.name: column.type for column in present}
    new_names = (column.name for column in present if column.name not in old_names)
    found = [column if column.name in types else replace(column, name=next(new_names, "")) for column in covered]
    return found if all(types.get(column.name) == column.type for column in found) else None


def columns_of(db: Database, relation: Sql) -> list[Column] | None:
    """Return the relation's columns in order, or None if it does not exist."""
    if not db.value("ledger/relation_exists", relation=relation.text):
        return None
    return [Column(**row) for row in db.rows("ledger/list_columns", relation=relation.text)]


def has_index(db: Database, relation: Sql, columns: Sequence[str | None]) -> bool:
    """Say whether a whole B-tree index begins with these columns. None stands for an expression, and matches none."""
    return bool(db.value("ledger/has_index", relation=relation.text, columns=list(columns)))
