"""Which of a file's names stand for which manifest column."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from partition_gate_dagster.manifests.cells import BadFile, ReadOptions, shown

# Each column, and the other names that are taken for it where a file lacks its own.
OTHER_NAMES = {
    "batch_id": ("batch",),
    "tenant_id": ("tenant",),
    "business_date": ("date", "dt", "ds"),
    "expected_row_count": ("expected_rows", "expected_count", "row_count", "record_count", "rows", "records", "count"),
    "allow_empty": (),
    "manifest_revision": ("revision",),
    "manifest_owner": ("owner",),
    "manifest_created_at": (),
    "delivery_deadline": ("deadline",),
    # No column of the manifest: it says which of a partition's data files a line counts.
    "file": ("file_name", "file_path", "data_file", "path", "url"),
}
*COLUMNS, FILE = OTHER_NAMES
COUNT = "expected_row_count"
PARTITION = ("tenant_id", "business_date")


def plain(name: object) -> str:
    """Drop the case, spacing and punctuation of a name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


@cache
def spellings(totals: tuple[str, ...]) -> dict[str, list[str]]:
    return {name: [*map(plain, (name, *others))] for name, others in (dict.fromkeys(totals, ()) | OTHER_NAMES).items()}


def candidates(names: Sequence[object], options: ReadOptions) -> dict[str, list[int]]:
    """Map each column to the positions of the names that may stand for it."""
    plains = ["" if name is None else plain(name) for name in names]
    chosen = {plain(name) for name in options.columns.values()}
    free = [(at, name) for at, name in enumerate(plains) if name not in chosen]
    found = {}
    for column, (own, *others) in spellings(options.totals).items():
        if column not in options.columns:
            found[column] = [at for at, name in free if name == own] or [at for at, name in free if name in others]
        elif wanted := options.columns[column].strip():
            exact = [at for at, name in enumerate(names) if str(name).strip() == wanted]
            found[column] = exact or [at for at, name in enumerate(plains) if name and name == plain(wanted)]
    return {column: positions for column, positions in found.items() if positions}


def lacking(found: Collection[str], options: ReadOptions) -> list[str]:
    """Name the columns that must be in the file, and are not among those found. A path may give the partition."""
    needed = [column for column in (*PARTITION, COUNT) if column not in options.constants]
    needed += [column for column, name in options.columns.items() if name]
    in_path = PARTITION if FILE in found or options.pattern else ()
    return [column for column in needed if column not in found and column not in in_path]


def locate(names: Sequence[Any], options: ReadOptions, place: str, supplied: Sequence[str] | None) -> dict[str, int]:
    """Map each column to its position. `supplied` are those that come from elsewhere; None means that any may."""
    found = candidates(names, options)
    for column, positions in found.items():
        if positions[1:] and column != FILE:
            rivals = " and ".join(shown(names[at]) for at in positions[:2])
            raise BadFile(f"{rivals} could both be {column}. Choose with --column {column}=NAME, or rename one.", place)
    if supplied is not None and (missing := lacking([*found, *supplied], options)):
        present = ", ".join(shown(name) for name in names[:20] if name not in (None, ""))
        raise BadFile(
            f"found no {options.columns.get(missing[0]) or missing[0]} among {present or 'no names'}. "
            f"Name it with --column {missing[0]}=NAME, or give every line one value with --set {missing[0]}=VALUE."
            + " If the file has no header, give one with --header."
            * (not found),
            place,
        )
    return {column: positions[0] for column, positions in found.items()}
