"""Totals that look like a tenant's line, as `Total,2026-09-22,9` does. Their place or their sum tells them apart."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from typing import Any

from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, shown
from partition_gate_dagster.manifests.columns import COUNT
from partition_gate_dagster.manifests.manifest import Manifest
from partition_gate_dagster.manifests.stated_totals import GRAND_LABEL, in_line, is_label

# A subtotal sums the lines that share these.
_GROUP = ("batch_id", "manifest_revision", "business_date")


def take_named_totals(cells: Cells, options: ReadOptions, note: Callable[[str], None]) -> None:
    """Move such lines from the cells to the totals that are checked."""
    tenants = cells.columns.get("tenant_id", [])
    labels = {name for name in {name for name in tenants if type(name) is str} if is_label(name, options)}
    if options.no_trailer or not labels:
        return
    indexes = [at for at, name in enumerate(tenants) if type(name) is str and name in labels]
    # A single total at the end is that of the whole file, whatever its date. So is one at the top, once it is named.
    alone = indexes == [len(tenants) - 1] or (options.trailer and indexes == [0])
    places = [cells.place(at) for at in indexes]
    if not options.trailer:
        name = shown(tenants[indexes[0]])
        if len(indexes) == len(tenants) or not (alone or _each_ends_its_group(indexes, cells)):
            note(f"{name} is read as a tenant, since a total comes last. If it is a total, name it with --trailer.")
            return
        note(f"{name} on {places[0]} is read as a total. If it is a tenant, give --no-trailer.")
    totals = cells.remove(indexes)
    if alone:
        cells.stated += in_line(totals[0], places[0])
    else:
        _state_subtotals(cells, totals, places)


def _state_subtotals(cells: Cells, totals: list[dict[str, Any]], places: list[str]) -> None:
    # The lines of each group that no total has summed yet.
    unchecked = defaultdict(list)
    for at, group in enumerate(_groups(cells)):
        unchecked[group].append(at)
    for values, place in zip(totals, places, strict=True):
        group = tuple(str(values[name]) for name in _GROUP if name in values)
        is_grand = GRAND_LABEL.fullmatch(values["tenant_id"])
        cells.stated += in_line(values, place, None if is_grand else unchecked.pop(group, None))
    whole = len(cells.numbers)
    if unchecked and not any(total.lines is None or len(total.lines) == whole for total in cells.stated):
        first = min(lines[0] for lines in unchecked.values())
        problem = "other dates have a total and this one has none, so the file may be cut short."
        raise BadFile(problem, cells.place(first))


def note_suspected_total(manifest: Manifest, note: Callable[[str], None]) -> None:
    """Mention a first or last line whose count is the sum of the others, in the file or on each date."""
    tenants, counts = manifest.columns["tenant_id"], manifest.columns[COUNT]
    ends = list(accumulate(sum(1 for _ in run) for _, run in groupby(manifest.lines(*_GROUP))))
    for end, which in ((-1, "last"), (0, "first")):
        if _is_sum(counts[end], counts) or all(
            tenants[run][end] == tenants[end] and _is_sum(counts[run][end], counts[run])
            for run in map(slice, [0, *ends], ends)
        ):
            note(
                f"The {which} line, {shown(tenants[end])}, is read as a tenant, but its count is the sum of the "
                f"others. If it is a total, give --trailer {shlex.quote(tenants[end])}"
            )
            return


def _is_sum(count: int, counts: list[int]) -> bool:
    """Two lines that are equal prove nothing."""
    return 2 * count == sum(counts) and len(counts) - counts.count(0) > 2


def _groups(cells: Cells) -> Iterator[tuple[str, ...]]:
    columns = [cells.columns[name] for name in _GROUP if name in cells.columns]
    return (tuple(str(column[at]) for column in columns) for at in range(len(cells.numbers)))


def _each_ends_its_group(indexes: list[int], cells: Cells) -> bool:
    labelled, ended = set(indexes), set()
    for at, group in enumerate(_groups(cells)):
        if at in labelled:
            ended.add(group)
        elif group in ended:
            return False
    return True
