"""Named SQL. Every value that a template prints becomes a literal, unless it is marked as `Sql`."""

import json
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined, Undefined

from partition_gate_dagster.errors import UsageError


class Sql(str):
    """A fragment that is already SQL."""

    def __html__(self) -> str:
        # Jinja's hook for text that needs no escaping.
        return self

    @property
    def text(self) -> str:
        """The same characters as a value, which a template quotes."""
        return "".join(self)


def identifier(*parts: str) -> Sql:
    return Sql(".".join('"' + part.replace('"', '""') + '"' for part in parts))


def literal(value: object) -> Sql:
    """Quote a value. A sequence becomes an array literal, which the template casts."""
    match value:
        case None:
            return Sql("null")
        case bool():
            return Sql(str(value).lower())
        case int() | float() | Decimal():
            return Sql(f"({value})" if value < 0 else value)
        case timedelta():
            return Sql(f"interval '{value.total_seconds():f} seconds'")
        case datetime() | date():
            return literal(value.isoformat())
        case dict():
            return _json(value)
        case list() | tuple() | set() | frozenset():
            return literal("{" + ",".join(map(_array_element, value)) + "}")
        case str():
            return _quoted(value)
    raise TypeError(f"No SQL literal for {value!r}")


def _quoted(text: str) -> Sql:
    if "\0" in text or text != text.encode(errors="replace").decode():
        raise UsageError(f"PostgreSQL cannot hold the text {text[:200]!r}: it has a NUL or is not valid Unicode.")
    escaped = text.replace("'", "''")
    # An escape string reads the same whatever `standard_conforming_strings` is.
    return Sql("E'" + escaped.replace("\\", "\\\\") + "'" if "\\" in text else f"'{escaped}'")


def _array_element(value: object) -> str:
    return "NULL" if value is None else '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _json(value: object) -> Sql:
    return _quoted(json.dumps(value, default=str, ensure_ascii=False))


def is_file_name(source: str) -> bool:
    """A template is given either as the name of a file, with its `.sql`, or as a statement of a line or two."""
    return source.endswith(".sql")


def _source(name: str) -> str:
    """Read `gate/survey.sql` from `gate/sql/survey.sql`: a statement lies beside the code that runs it."""
    if not is_file_name(name):
        return name
    package, _, file = name.rpartition("/")
    return (
        Path(__file__).parent / package / ("" if package.endswith(("migrations", "rules")) else "sql") / file
    ).read_text()


def environment(quote: Callable[[object], Sql]) -> Environment:
    """Return the templates, for a dialect whose literals `quote` writes."""
    templates = Environment(
        loader=FunctionLoader(_source),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Undefined) or hasattr(value, "__html__") else quote(value),
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(identifier=identifier)
    return templates


_templates = environment(literal)
_templates.filters.update(json=_json)


def render(name: str, /, **values: object) -> Sql:
    """Render the file of that name. A statement of a line or two can be given in place of a name."""
    return Sql(_templates.get_template(name).render(values))
