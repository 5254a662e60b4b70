"""Values for what only a real dbt run would know. Each prints as a marker that the SQL analysis recognizes."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from partition_gate_dagster.incremental_audit.findings import NotProven

THIS = "__this__"
CLOCK = "__clock__"
GIVEN = "__given__"
OPAQUE = "__opaque__"
WHOLE_PARTITIONS = "__whole_partitions__"
FETCHED = "__fetched_"
QUERY_RESULT = "the result of a query"

# Answers a yes-or-no question, one way in one rendering and the other way in another.
Ask = Callable[[str], bool]


class Unknown:
    """A value that is not known. Whatever is made from it is unknown too, and a test of it is put to `ask`."""

    def __init__(self, name: str, ask: Ask, printed: str = OPAQUE) -> None:
        self._name, self._ask, self._printed = name, ask, printed

    def __str__(self) -> str:
        # With no quotes, since it may stand inside a string.
        name = re.sub(r"\W", "__", self._name)
        return f"{OPAQUE}(_{name})" if self._printed == OPAQUE else self._printed

    __repr__ = __str__

    def __getattr__(self, attribute: str) -> "Unknown":
        # Jinja probes a value for these before it calls it.
        if attribute.startswith(("_", "jinja_", "unsafe_callable", "alters_data")):
            raise AttributeError(attribute)
        return Unknown(f"{self._name}.{attribute}", self._ask, self._printed)

    def __call__(self, *arguments: object, **named: object) -> "Unknown":
        return self

    __getitem__ = __call__

    def _moved(self, _: object = None) -> "Unknown":
        return Unknown(self._name, self._ask, re.sub(f"^{FETCHED}", f"__moved{FETCHED}", self._printed))

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _moved

    def _compared(self, other: object) -> bool:
        return self._ask(f"{self._name} against {other}")

    __lt__ = __le__ = __gt__ = __ge__ = _compared

    def __len__(self) -> int:
        return int(bool(self))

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
    identifier = name = table = property(str)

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
    raise NotProven(f"Its Jinja raises an error: {message}")


def _shifted(datepart: str, interval: object, from_date_or_timestamp: object) -> str:
    return f"__shift__('{datepart}', {interval}, {from_date_or_timestamp})"


def _star(*arguments: object, relation_alias: str = "", prefix: str = "", suffix: str = "", **_: object) -> str:
    """Stand for dbt_utils.star, unless it renames the columns."""
    if prefix or suffix or len(arguments) > 1:
        return f"{OPAQUE}(_star)"
    return f"{relation_alias}.*" if relation_alias else "*"


def _combined(*values: object, **named: object) -> str:
    """Stand for a macro that computes one value from others of the same row."""
    parts = (part for value in (*values, *named.values()) for part in (value if isinstance(value, list) else [value]))
    return f"__combined__({', '.join(map(str, parts))})"


def _deduplicate(relation: object, partition_by: object, order_by: object) -> str:
    return f"select * from {relation} qualify row_number() over (partition by {partition_by} order by {order_by}) = 1"


def _union(relations: list[object], **options: object) -> str:
    if options.get("where"):
        return f"{OPAQUE}(_union_relations)"
    return " union all ".join(f"select * from {relation}" for relation in relations)


# dbt's cross-database macros, which older projects call through dbt_utils, and dbt_utils' common ones.
MACROS: dict[str, Callable[..., str]] = {
    "dateadd": _shifted,
    "date_trunc": lambda datepart, date: f"__truncate__('{datepart}', {date})",
    "datediff": lambda first_date, second_date, datepart: _combined(first_date, second_date),
    "star": _star,
    "group_by": lambda n: f"group by {', '.join(str(place + 1) for place in range(n))}",
    "last_day": lambda date, datepart: _combined(date),
    "deduplicate": _deduplicate,
    "union_relations": _union,
    "string_literal": lambda value: f"'{value}'",
    **dict.fromkeys(("generate_surrogate_key", "surrogate_key", "concat", "hash", "safe_divide"), _combined),
    **dict.fromkeys(("cast", "safe_cast"), lambda field, type: f"cast({field} as {type})"),
    **dict.fromkeys(("current_timestamp", "current_timestamp_backcompat"), lambda: "current_timestamp"),
    **{f"type_{name}": name.lower for name in ("timestamp", "string", "int", "bigint", "float", "numeric", "boolean")},
}
