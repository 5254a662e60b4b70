"""The partition that a data file's name gives: by a pattern, or by a path such as `tenant_id=acme/dt=2026-09-22/0`."""

import re
from collections import defaultdict
from functools import lru_cache
from urllib.parse import unquote

from partition_gate_dagster.manifests import columns
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, shown
from partition_gate_dagster.manifests.columns import COLUMNS, FILE, PARTITION

_NULLS = ("__HIVE_DEFAULT_PARTITION__", "__NULL__")
_DATE_PARTS = ("year", "month", "day")
_FIELDS = {
    "{tenant}": "(?P<tenant_id>[^/]+)",
    "{date}": r"(?P<business_date>\d{8}|\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d{6})",
    "{batch}": "(?P<batch_id>[^/]+)",
    "*": "[^/]*",
}


def fill_from_names(cells: Cells, options: ReadOptions, own_name: str) -> None:
    """Add the columns that the lines lack. If the pattern fits no listed file, it is for the control file's name."""
    pieces = re.split(r"(\{\w*\}|\*)", options.pattern or "")
    if any(field not in _FIELDS or (field != "*" and pieces.count(field) > 1) for field in pieces[1::2]):
        raise BadFile("--pattern takes {tenant}, {date} and {batch}, once each, and * for any other text.")
    pattern = re.compile("(?:.*/)?" + "".join(_FIELDS.get(piece) or re.escape(piece) for piece in pieces))
    in_folder = lru_cache(maxsize=1000)(lambda folder: named_by(folder, options))
    filled: dict[str, list[str | None]] = defaultdict(lambda: [None] * len(cells.numbers))
    names = [str(name) for name in cells.columns.get(FILE, ())]
    fits_own = options.pattern and pattern.fullmatch(own_name)
    if not names or (fits_own and not any(pattern.fullmatch(name[-1000:]) for name in names)):
        names = [own_name] * len(cells.numbers)
    for index, name in enumerate(names):
        found = pattern.fullmatch(name[-1000:]) if options.pattern else None
        if options.pattern and not found:
            raise BadFile(f"{shown(name)} does not fit --pattern {options.pattern}", cells.place(index))
        values = found.groupdict() if found else in_folder(name.rpartition("/")[0])
        if missing := [column for column in PARTITION if column not in {*values, *cells.columns, *options.constants}]:
            raise BadFile(
                f"found no {missing[0]} in a column or in the name {shown(name)}. Give --column {missing[0]}=NAME, "
                f"--set {missing[0]}=VALUE, or the name's form, as in --pattern 'ORDERS_{{tenant}}_{{date}}.csv'.",
                cells.place(index),
            )
        for column in values.keys() - cells.columns.keys():
            filled[column][index] = values[column] or None
    cells.columns |= filled


def named_by(folder: str, options: ReadOptions) -> dict[str, str]:
    """Return the manifest columns that a Hive-style path gives."""
    pairs = [segment.partition("=") for segment in folder.split("/") if "=" in segment]
    keys, texts = ([unquote(pair[side], errors="surrogateescape") for pair in pairs] for side in (0, 2))
    parts = dict(zip(map(columns.plain, keys), texts, strict=True))
    in_parts = "business_date" not in options.columns and all(part in parts for part in _DATE_PARTS)
    values = {"business_date": "-".join(parts[part] for part in _DATE_PARTS)} if in_parts else {}
    found = columns.locate(keys, options, folder, supplied=None)
    values |= {column: texts[at] for column, at in found.items() if column in COLUMNS and column != columns.COUNT}
    for column, text in values.items():
        if any(null in text for null in _NULLS):
            raise BadFile(f"its {column} is {text}, so these rows have none. Have the producer correct them.", folder)
    return values
