"""The two queries of a comparison, over a model's table and its compiled SQL."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from partition_gate_dagster.incremental_audit.compare.outcome import Difference
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.project.dbt_adapter import Adapter
from partition_gate_dagster.templates import Sql

_SAMPLES = 5
_LONGEST_SAMPLE = 100
# Floats are equal if they differ by no more than this share, by their precision, or by `_NEAR_ZERO`.
_NOISE = {"double": 1e-11, "single": 1e-5}
_NEAR_ZERO = 1e-9


@dataclass(frozen=True)
class Plan:
    """What to compare. A part of the `key` is a column or an expression. With no key, whole rows are compared."""

    table: Sql
    rebuild: Sql
    where: Sql
    key: Sequence[TableColumn]
    columns: Sequence[TableColumn]
    load_time: TableColumn | None = None
    next_run: Sql | None = None

    @property
    def identity(self) -> Sequence[TableColumn]:
        """What rows are matched by. Floats cannot be, because their noise would part equal rows."""
        return self.key or [column for column in self.columns if not column.is_float]


def find_differences(adapter: Adapter, plan: Plan) -> tuple[dict[str, Difference], dict[str, int]]:
    """Return the differences by their kind, `awaiting` among them, and how many keys differ in each column."""
    others = [column for column in plan.columns if column not in plan.identity]
    keys, values = _named(adapter, "key", plan.identity), _named(adapter, "value", others)
    rows = adapter.rows(
        "incremental_audit/compare/differences.sql",
        plan=plan,
        keys=keys or [_Value(Sql("key_0"), Sql("0"), None)],
        values=values,
        exact=[value for value in values if not value.noise],
        floats=[value for value in values if value.noise],
        near_zero=_NEAR_ZERO,
        samples=_SAMPLES,
        as_text=adapter.as_text,
    )
    differences: dict[str, Difference] = {}
    changed: dict[str, int] = {}
    for row in rows:
        found = differences.setdefault(row["kind"], Difference(int(row["total"])))
        found.sample_keys.append([row[key.name] and row[key.name][:_LONGEST_SAMPLE] for key in keys])
        if row["kind"] == "changed":
            changed = {column.name: int(row[value.name]) for column, value in zip(others, values, strict=True)}
    return differences, {name: count for name, count in changed.items() if count}


def unsteady_columns(adapter: Adapter, plan: Plan) -> list[TableColumn]:
    """Run the rebuild twice, and return the columns whose least or greatest value was not the same."""
    values = _named(adapter, "value", plan.columns)
    first, second = (
        adapter.rows("incremental_audit/compare/extremes.sql", plan=plan, values=values, as_text=adapter.as_text)[0]
        for _ in range(2)
    )

    def is_unsteady(value: _Value) -> bool:
        ends = (f"{value.name}_min", f"{value.name}_max")
        moved = [not _is_same(first[end], second[end], value.noise) for end in ends]
        # Rows that were loaded in between move one end of many columns.
        return any(moved) if first["row_count"] == second["row_count"] else all(moved)

    return [column for column, value in zip(plan.columns, values, strict=True) if is_unsteady(value)]


@dataclass(frozen=True)
class _Value:
    name: Sql
    sql: Sql
    noise: float | None


def _named(adapter: Adapter, prefix: str, columns: Sequence[TableColumn]) -> list[_Value]:
    """A type that some warehouse cannot group or sort, such as JSON or a boolean, is compared as text."""
    return [
        _Value(
            Sql(f"{prefix}_{place}"),
            adapter.as_text(column.sql, column.kind) if column.kind in ("nested", "other") else column.sql,
            _NOISE.get(column.kind),
        )
        for place, column in enumerate(columns, 1)
    ]


def _is_same(first: Any, second: Any, noise: float | None) -> bool:
    if first == second or not noise or None in (first, second):
        return bool(first == second)
    return math.isclose(float(first), float(second), rel_tol=noise, abs_tol=_NEAR_ZERO)
