"""CSV, TSV and other delimited text."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

from partition_gate_dagster.manifests import tables
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions

SEPARATORS = ",;\t|^~\x01\x1f"
_LONGEST_RECORD = 100_000


def read_delimited(text: IO[str], opening: str, options: ReadOptions) -> Cells:
    separator = _separator(text, opening, options)
    header = tables.header_among(first_rows(text, separator), options)
    return tables.read_table(header, rows(text, separator), options, Cells(separator=separator))


def _separator(text: IO[str], opening: str, options: ReadOptions) -> str:
    if options.delimiter is not None:
        separator = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
        if len(separator) != 1 or separator in '"\r\n':
            raise BadFile("--delimiter must be one character other than a quote, or `tab`.")
        return separator
    if hint := re.match(r'(?i)"?sep=([^"\n])"? *\n', opening):
        return hint[1]

    def rank(separator: str) -> tuple[int, ...]:
        first = first_rows(text, separator)
        if options.header:
            return (sum(len(cells) > options.header.count(",") for _, cells in first),)
        return max(tables.fit(cells, options) for _, cells in first)

    return max(SEPARATORS, key=rank)


def first_rows(text: IO[str], separator: str) -> list[tables.Row]:
    first: list[tables.Row] = []
    # A wrong separator makes good quoting look bad. With the right one, the full reading reports the fault.
    with suppress(BadFile):
        first.extend(islice(rows(text, separator), tables.HEADER_WITHIN))
    text.seek(0)
    return first or [(1, text.readline(_LONGEST_RECORD).rstrip("\n").split(separator))]


def rows(text: IO[str], separator: str) -> Iterator[tables.Row]:
    padded_quote = re.compile(rf'(?<=[^"{re.escape(separator)} ]") +(?={re.escape(separator)}|$)')
    number, length = 1, 0

    def lines() -> Iterator[str]:
        nonlocal length
        while line := text.readline(_LONGEST_RECORD + 1):
            # Within quotes, one record goes on over any number of lines.
            if (length := length + len(line)) > _LONGEST_RECORD:
                raise BadFile(f"it is longer than the limit of {_LONGEST_RECORD:,} characters.", f"line {number}")
            # Files that were joined keep their byte-order marks, and old Windows programs end with Ctrl-Z.
            line = line.lstrip("\ufeff").removesuffix("\x1a")
            yield padded_quote.sub("", line) if '" ' in line else line

    text.seek(0)
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield number, cells
            number, length = reader.line_num + 1, 0 if cells else length
    except csv.Error:
        problem = 'its quotes do not pair up. Close each quoted value, and write a quote within it as "".'
        raise BadFile(problem, f"line {number}") from None
