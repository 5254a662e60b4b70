"""Literals in Trino's dialect."""

import re
from datetime import date

from partition_gate_dagster.templates import Sql


def literal(value: object) -> Sql:
    """Quote a value. A collection becomes a list for `in (...)`, where an empty one matches nothing."""
    match value:
        case None:
            return Sql("null")
        case bool() | int():
            return Sql(str(value).lower())
        case date():
            return Sql(f"date '{value}'")
        case list() | tuple() | set() | frozenset():
            return Sql(", ".join(sorted(map(literal, value))) or "null")
        case str():
            text = value.replace("'", "''")
            # dbt-trino splits SQL at semicolons, and takes a backslash for an escape when it looks for quotes.
            escaped = re.sub(r"[\\;\x00-\x1f]", lambda found: f"\\{ord(found[0]):04X}", text)
            return Sql(f"'{text}'" if escaped == text else f"U&'{escaped}'")
    raise TypeError(f"No Trino literal for {value!r}")
