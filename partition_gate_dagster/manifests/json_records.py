"""JSON: an array of lines, one line after another (JSON Lines), or objects that hold such arrays."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, repeat
from operator import getitem
from typing import IO, Any

from partition_gate_dagster.manifests import columns
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, StatedTotal, shown
from partition_gate_dagster.manifests.columns import COUNT, PARTITION
from partition_gate_dagster.manifests.json_stream import JsonStream
from partition_gate_dagster.manifests.stated_totals import COUNT_NAME, LINES

# The keys that lead from an object to one of its lists.
Trail = tuple[str, ...]
Object = dict[str, Any]

# Objects whose members are read as those of the object that holds them.
_HEADINGS = ("header", "meta", "metadata", "manifest", "partition", "summary", "totals", "trailer", "footer")


def read_json(text: IO[str], options: ReadOptions) -> Cells:
    lines = _Lines(options)
    outline = JsonStream(text).outline()
    if outline and (trail := lines.list_in(outline, "line 1")):
        lines.cells.from_redshift = trail == ("entries",) and "url" in outline["entries"][0]
        if lines.cells.from_redshift and "record_count" not in str(outline["entries"]):
            raise BadFile("its entries have no meta.record_count. Unload with MANIFEST VERBOSE.")
        lines.read_list(outline, trail, JsonStream(text).elements(trail), {}, "line 1")
    elif outline is None or any(outline.values()):
        lines.read(JsonStream(text).elements(()), {})
    return lines.cells


class _Lines:
    """What an enclosing object says holds for each line that does not say otherwise. Its count is their total."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self.cells, self._place, self._count_key = options, Cells(), "", ""
        self._keys = lru_cache(maxsize=1000)(self._locate)
        self._named = lru_cache(maxsize=1000)(lambda names: list(columns.candidates(names, options)))

    def read(self, records: Iterable[tuple[int, Any]], shared: Object) -> None:
        supplied = tuple(shared)
        for line, record in records:
            self._place = place = f"line {line}"
            if not isinstance(record, dict):
                raise BadFile(f"expected an object with a tenant, a date and a count, not {shown(record)}.", place)
            nests = not {list, dict}.isdisjoint(map(type, record.values()))
            if nests and (trail := self.list_in(record, place, supplied)):
                *_, elements = accumulate(trail, getitem, initial=record)
                self.read_list(record, trail, zip(repeat(line), elements), shared, place)
            else:
                members = _flattened(record) if nests and not self._is_line(record, supplied) else record
                keys = self._keys(tuple(members), supplied)
                self.cells.add(line, shared | {column: members[key] for column, key in keys.items()})

    def read_list(self, holder: Object, trail: Trail, records: Iterable[Any], shared: Object, place: str) -> None:
        sums: list[tuple[str, Any]] = []
        for level in accumulate(trail[:-1], getitem, initial=holder):
            for members in (*(value for key, value in _objects(level) if key.lower() in _HEADINGS), level):
                keys = [key for key, value in members.items() if not isinstance(value, dict | list)]
                sums += [(key, members[key]) for key in keys if self._summed(key) and members[key] is not None]
                keys = [key for key in keys if not self._summed(key)]
                found = columns.locate(keys, self._options, place, supplied=None)
                shared = shared | {column: members[keys[at]] for column, at in found.items()}
        first = len(self.cells.numbers)
        self.read(records, shared)
        lines = range(first, len(self.cells.numbers))
        for key, value in sums:
            # `count` may be that of the list's elements. The lines' own word for their rows cannot.
            of_lines = self._summed(key) == COUNT and (key == "count" or not (key == self._count_key or "row" in key))
            of = (self._summed(key), LINES) if of_lines else (self._summed(key),)
            if of[0] != COUNT or str(value).replace(",", "").removesuffix(".0").isdecimal():
                self.cells.stated.append(StatedTotal(value, f"{place}, {key}", of, lines))

    def list_in(self, holder: Object, place: str, supplied: tuple[str, ...] = ()) -> Trail | None:
        """Choose the list of lines, if there is one."""
        lists = dict(_lists(holder))
        if is_line := self._is_line(holder, supplied):
            # What it lists, such as its files, is more lines only if it names partitions.
            lists = {trail: first for trail, first in lists.items() if {*PARTITION} & {*self._named(tuple(first))}}
        counted = [trail for trail, first in lists.items() if self._counts(first)]
        if counted[1:]:
            one, other = (shown(".".join(trail)) for trail in counted[:2])
            raise BadFile(f"the lists {one} and {other} could each be the manifest. Send one.", place)
        if counted or not lists or is_line:
            return next(iter(counted), None)
        return max(lists, key=lambda trail: (len(self._named(tuple(lists[trail]))), trail == ("entries",)))

    def _summed(self, key: str) -> str:
        """Name the column whose sum an enclosing object gives under this key, if any."""
        named = (column for column in self._named((key,)) if column in (COUNT, *self._options.totals))
        return next(named, COUNT if COUNT_NAME.fullmatch(columns.plain(key)) else "")

    def _is_line(self, record: Object, supplied: tuple[str, ...]) -> bool:
        named = {*self._named(tuple(key for key, value in record.items() if type(value) is not list)), *supplied}
        return not columns.lacking(named - {columns.FILE}, self._options)

    def _counts(self, record: Object) -> bool:
        return COUNT in self._named(tuple(_flattened(record))) or any(self._counts(one) for _, one in _lists(record))

    def _locate(self, names: tuple[str, ...], supplied: tuple[str, ...]) -> dict[str, str]:
        keys = {column: names[at] for column, at in columns.locate(names, self._options, self._place, supplied).items()}
        self.cells.unread |= {name for name in names if name not in keys.values() and "." not in name} - {*_HEADINGS}
        self._count_key = keys.get(COUNT, "")
        return keys


def _objects(holder: Object) -> list[tuple[str, Object]]:
    return [(key, value) for key, value in holder.items() if isinstance(value, dict)]


def _flattened(record: Object) -> Object:
    """Add the members of the objects within it: a heading's as they are, and all of them as `object.member`."""
    inner = [(key, *member) for key, value in _objects(record) for member in value.items()]
    bare = {name: value for key, name, value in inner if key.lower() in _HEADINGS}
    return {f"{key}.{name}": value for key, name, value in inner} | bare | record


def _lists(holder: Object, trail: Trail = ()) -> Iterator[tuple[Trail, Object]]:
    """Give each list of objects that is reached through objects, with its first object."""
    for key, value in holder.items():
        if isinstance(value, dict):
            yield from _lists(value, (*trail, key))
        elif isinstance(value, list) and (objects := [element for element in value if isinstance(element, dict)]):
            yield (*trail, key), objects[0]
