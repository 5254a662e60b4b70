"""A column of a table on any warehouse, and what kind of value its type holds."""

import re
from dataclasses import dataclass

from partition_gate_dagster.templates import Sql

# The first that matches the name of a type, in lower case, is its kind.
_KINDS = {
    "nested": r"array|map|row\b|struct|json|.*\]$",
    "zoned": r"timestamp.* with time zone|timestamp_l?tz",
    "timestamp": r"timestamp|datetime",
    "date": r"date",
    "text": r"text|string|(var)?char",
    "binary": r"(var)?binary|blob",
    "single": r"real|float4",
    "double": r"double|float",
    "exact": r"u?(tiny|small|big|huge)?int(eger|\d*)$|(big)?numeric|decimal|number",
}


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: str
    sql: Sql

    @property
    def kind(self) -> str:
        return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, self.type)), "other")

    @property
    def is_time(self) -> bool:
        return self.kind in ("zoned", "timestamp", "date")

    @property
    def is_float(self) -> bool:
        return self.kind in ("single", "double")
