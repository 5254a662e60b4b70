"""`key=value` or `Key: value` lines: one partition, or a block for each partition or data file under a heading."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from partition_gate_dagster.manifests import columns
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, StatedTotal
from partition_gate_dagster.manifests.columns import COUNT, FILE, PARTITION
from partition_gate_dagster.manifests.stated_totals import COUNT_NAME, LINES

_PAIR = re.compile(r"""([\w .-]+)[=:] *(["']?)(.*)\2""")
# As `plain` spells them: Data-Files, file_count and the like.
_FILE_COUNT_NAME = re.compile(r"(total|numberof)?(data)?(files|filecount)")


class Pair(NamedTuple):
    line: int
    key: str
    value: str


Block = list[Pair]


def pairs_in(text: str) -> list[Block]:
    """Return the blocks that empty lines and [sections] set apart, or none if a line is not a pair."""
    blocks: list[Block] = [[]]
    for number, written in enumerate(text.splitlines(), 1):
        line = written.strip("\ufeff\x1a \t")
        if not line or line[0] == "[":
            blocks.append([])
        elif found := _PAIR.fullmatch(line):
            blocks[-1].append(Pair(number, found[1].strip(), found[3].strip()))
        elif line[0] != "#":
            return []
    return [block for block in blocks if block]


def read_key_values(blocks: list[Block], options: ReadOptions) -> Cells:
    pairs = [pair for block in blocks for pair in block]
    keys = list({columns.plain(pair.key): pair.key for pair in pairs}.values())
    located = {columns.plain(keys[at]): column for column, at in columns.locate(keys, options, "", ()).items()}
    cells = Cells(unread={key for key in keys if columns.plain(key) not in located})
    # From here on, a pair that is read has its column for a key.
    blocks = [[pair._replace(key=located.get(columns.plain(pair.key), pair.key)) for pair in one] for one in blocks]
    pairs = [pair for block in blocks for pair in block]
    times = Counter(pair.key for pair in pairs)
    read = set(located.values())
    if marker := _marker(times):
        parts = [part for block in blocks for part in _split(block, marker, times)]
        records = [part for part in parts if any(pair.key == marker for pair in part)]
        heading = [pair for part in parts if part not in records for pair in part]
    else:
        # With one count for several files, their names do not matter.
        records, heading = [[pair for pair in pairs if pair.key != FILE or times[FILE] == 1]], []
    summed = {COUNT, *options.totals}
    shared = _values([pair for pair in heading if pair.key not in summed], read)
    for record in records:
        cells.add(record[0].line, shared | _values(record, read))
    cells.stated += [StatedTotal(value, f"line {line}", (key,)) for line, key, value in heading if key in summed]
    for line, key, value in pairs:
        if key not in read and times[key] == 1 and (of := _stated(key, value, lists_files=FILE in cells.columns)):
            cells.stated.append(StatedTotal(value, f"line {line}, {key}", of))
            cells.unread.discard(key)
    # A wrong sum of rows says more than a wrong number of files, so it is checked first.
    cells.stated.sort(key=lambda total: total.of == (LINES,))
    return cells


def _marker(times: Counter[str]) -> str | None:
    """Name the column that each record has and a heading lacks, or none if the file is one record."""
    if times[COUNT] > 1:
        repeated = [column for column in (FILE, *PARTITION) if times[column] > 1]
        return max(repeated, key=times.__getitem__, default=FILE if times[FILE] else COUNT)
    return None


def _split(block: Block, marker: str, times: Counter[str]) -> Iterator[Block]:
    """Where no empty line parts the records, each begins with the first key that repeats."""
    if sum(pair.key == marker for pair in block) < 2:
        yield block
        return
    opener = next(pair.key for pair in block if times[pair.key] > 1)
    starts = [at for at, pair in enumerate(block) if pair.key == opener]
    yield from (block[start:end] for start, end in zip([0, *starts], [*starts, len(block)], strict=True))


def _values(pairs: Block, read: set[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for line, key, value in pairs:
        if key in read and (key in values if key == COUNT else values.get(key, value) != value):
            raise BadFile(f"{key} is given again. Put an empty line between the records.", f"line {line}")
        if key in read:
            values[key] = value
    return values


def _stated(key: str, value: str, *, lists_files: bool) -> tuple[str, ...]:
    """Say what a key that stands for no column is the total of, if anything."""
    if not value.replace(",", "").isdecimal():
        return ()
    if COUNT_NAME.fullmatch(columns.plain(key)):
        return (COUNT, LINES)
    return (LINES,) if lists_files and _FILE_COUNT_NAME.fullmatch(columns.plain(key)) else ()
