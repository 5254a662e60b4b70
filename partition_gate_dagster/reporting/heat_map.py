"""Packs a feed's cells for heat_map.js. What repeats is listed once, and cells give its position."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.deliveries import Delivery
from partition_gate_dagster.reporting.partitions import Grid, Mark
from partition_gate_dagster.text import printable

_GLYPHS = dict(zip(Mark, ("?", "\N{MULTIPLICATION SIGN}", "=", "-", "w", "~", "a", "·", "s"), strict=True))


def pack(
    grid: Grid, deliveries: Mapping[str, Sequence[Delivery]], batches: Mapping[str, list[str | None]]
) -> dict[str, Any]:
    """`batches` gives what to show of each batch: its name, its gate run, its evidence and a link to that."""
    columns = {day.toordinal(): index for index, day in enumerate(grid.dates)}
    batch_ids: dict[Any, int] = {}
    deadlines: dict[Any, int] = {}
    reasons: dict[Any, int] = {}

    def position(listed: dict[Any, int], value: Hashable) -> int:
        return listed.setdefault(value, len(listed))

    def packed(one: Delivery) -> list[int | str | None]:
        totals = printable(wording.totals(one.declared_totals, one.landed_totals))
        return [
            columns[one.day],
            one.mark,
            position(batch_ids, one.batch_id),
            one.declared,
            one.landed,
            position(deadlines, one.deadline),
            None if one.arrived is None else one.arrived - (one.deadline or 0),
            position(reasons, (tuple(one.reasons), tuple(one.batch_reasons))),
            *([totals, one.usual] if totals or one.usual is not None else []),
        ]

    tenants = [[printable(tenant), [packed(one) for one in deliveries[tenant]]] for tenant in grid.rows]
    return {
        "marks": [[mark.word, _GLYPHS[mark], mark.meaning] for mark in Mark],
        "dates": [day.isoformat() for day in grid.dates],
        "tenants": tenants,
        "batches": [batches[batch_id] for batch_id in batch_ids],
        "deadlines": list(deadlines),
        "reasons": list(reasons),
        "meanings": {code: wording.explained(code) for pair in reasons for code in chain(*pair)},
    }
