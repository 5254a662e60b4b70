"""What PostgreSQL's catalog says about a relation."""

import re
from dataclasses import dataclass

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.templates import Sql


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    has_binary_form: bool = True
    generated: bool = False

    @property
    def base_type(self) -> str:
        """The type without its length or precision."""
        return re.sub(r"\([-0-9,]+\)", "", self.type)


def columns_of(db: Database, relation: Sql) -> list[Column] | None:
    """Return the relation's columns in order, or None if it does not exist."""
    if not db.value("ledger/relation_exists", relation=relation.text):
        return None
    return [Column(**row) for row in db.rows("ledger/list_columns", relation=relation.text)]
