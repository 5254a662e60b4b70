"""Values for what only a real dbt run would know. Each prints as a marker that the SQL analysis recognizes."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from partition_gate_dagster.incremental_audit.verdicts import NotUnderstood

THIS = "__this__"
CLOCK = "__clock__"
GIVEN = "__given__"
OPAQUE = "__opaque__"
WHOLE_PARTITIONS = "__whole_partitions__"
_DOT = "__dot__"

# Answers a yes-or-no question, one way in one rendering and the other way in another.
Ask = Callable[[str], bool]


def opaque(name: str) -> str:
    """Print a value that is not known. It has no quotes, since it may stand inside a string."""
    return f"{OPAQUE}(_{re.sub(r'[^A-Za-z0-9_]', _DOT, name)})"


def opaque_name(argument: str) -> str:
    return argument.removeprefix("_").replace(_DOT, ".")


class Unknown:
    """A value that is not known. Whatever is made from it is unknown too, and a test of it is put to `ask`."""

    def __init__(self, name: str, ask: Ask, printed: str = OPAQUE) -> None:
        self._name, self._ask, self._printed = name, ask, printed

    def __str__(self) -> str:
        return opaque(self._name) if self._printed == OPAQUE else self._printed

    def __getattr__(self, attribute: str) -> "Unknown":
        # Jinja probes a value for these before it calls it.
        if attribute.startswith(("_", "jinja_", "unsafe_callable", "alters_data")):
            raise AttributeError(attribute)
        return Unknown(f"{self._name}.{attribute}", self._ask, self._printed)

    def __call__(self, *arguments: object, **named: object) -> "Unknown":
        return self

    def _same(self, _: object = None) -> "Unknown":
        return self

    __getitem__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _same

    def __bool__(self) -> bool:
        return self._ask(self._name)

    def __eq__(self, other: object) -> bool:
        return self._ask(f"{self._name} == {other}")

    def __contains__(self, other: object) -> bool:
        return self._ask(f"{other} in {self._name}")

    def __hash__(self) -> int:
        return hash(self._name)

    def __iter__(self) -> Iterator["Unknown"]:
        return iter([self])


def unless_unknown(function: Callable[..., Any], value: object, *arguments: object, **named: object) -> Any:
    return value if isinstance(value, Unknown) else function(value, *arguments, **named)


class Relation(str):
    """What `ref`, `source` and `this` give: a name that stands for the relation however it is printed."""

    database = schema = "__schema__"

    @property
    def identifier(self) -> str:
        return self

    name = table = identifier

    def render(self, *_: object, **__: object) -> "Relation":
        return self

    include = incorporate = quote = render


class Returned(Exception):
    """Carries the value of a macro's `return`."""

    def __init__(self, value: Any) -> None:
        self.value = value


def return_(value: Any) -> NoReturn:
    raise Returned(value)


def refuse(message: object = "") -> NoReturn:
    raise NotUnderstood(f"Its Jinja raises an error: {message}")


def _shifted(datepart: str, interval: object, from_date_or_timestamp: object) -> str:
    return f"__shift__('{datepart}', {interval}, {from_date_or_timestamp})"


def _cast(field: object, type: object) -> str:
    return f"cast({field} as {type})"


def _star(*arguments: object, relation_alias: str = "", prefix: str = "", suffix: str = "", **_: object) -> str:
    """Stand for dbt_utils.star, unless it renames the columns."""
    if prefix or suffix or len(arguments) > 1:
        return opaque("dbt_utils.star")
    return f"{relation_alias}.*" if relation_alias else "*"


def _deduplicate(relation: object, partition_by: object, order_by: object) -> str:
    return f"select * from {relation}"


def _union(relations: list[object], **options: object) -> str:
    if options.get("where"):
        return opaque("dbt_utils.union_relations")
    return " union all ".join(f"select * from {relation}" for relation in relations)


# dbt's cross-database macros, which older projects call through dbt_utils, and its own that pass rows through.
MACROS: dict[str, Callable[..., str]] = {
    "dateadd": _shifted,
    "date_trunc": lambda datepart, date: f"__truncate__('{datepart}', {date})",
    "datediff": lambda first_date, second_date, datepart: f"__difference__({first_date}, {second_date})",
    "star": _star,
    "deduplicate": _deduplicate,
    "union_relations": _union,
    "cast": _cast,
    "safe_cast": _cast,
    "string_literal": lambda value: f"'{value}'",
    "current_timestamp": lambda: CLOCK,
    "current_timestamp_backcompat": lambda: CLOCK,
    "type_timestamp": lambda: "timestamp",
    "type_string": lambda: "varchar",
    "type_int": lambda: "int",
    "type_bigint": lambda: "bigint",
    "type_float": lambda: "float",
    "type_numeric": lambda: "numeric",
    "type_boolean": lambda: "boolean",
}
