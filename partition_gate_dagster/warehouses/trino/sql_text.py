"""Named SQL in Trino's dialect. As in templates.py, every value that a template prints becomes a literal."""

import re
from datetime import date

from partition_gate_dagster.templates import Sql, environment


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


_templates = environment(literal)


def render(name: str, /, **values: object) -> Sql:
    """Render that file of this package, or a statement of a line or two that is given in place of a name."""
    path = name if " " in name else f"warehouses/trino/{name}"
    return Sql(_templates.get_template(f"{path}.sql").render(values).strip())
