"""Reads a producer's manifest files, whatever their format. The content tells the format, never the name."""

import re
from collections.abc import Callable, Sequence
from typing import IO

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests import decoding, locations
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, shown
from partition_gate_dagster.manifests.columns import COUNT, FILE, PARTITION
from partition_gate_dagster.manifests.delimited import read_delimited
from partition_gate_dagster.manifests.file_names import fill_from_names
from partition_gate_dagster.manifests.json_records import read_json
from partition_gate_dagster.manifests.key_values import pairs_in, read_key_values
from partition_gate_dagster.manifests.manifest import Manifest, understand
from partition_gate_dagster.manifests.named_totals import note_suspected_total, take_named_totals
from partition_gate_dagster.manifests.workbook import read_workbook

Note = Callable[[str], None]

_NOT_READ = {b"\xd0\xcf\x11\xe0": "an xls or a password-protected workbook", b"PAR1": "Parquet", b"%PDF": "a PDF"}
_JSON = re.compile(r'[\s\ufeff\x1e]*(?:(?://|/\*)[^\n]*\n\s*)*(?:\{\s*(?:["\'}/]|$)|\[\s*(?:[]["{/]|$))')
_NEVER_HEADED = (".parquet", ".json", ".json.gz", ".json.bz2", ".json.zst")


def read_manifests(files: Sequence[str], options: ReadOptions, note: Note) -> Manifest:
    """Read several files as one. Each must state the same columns, and no two the same partition."""
    whole = read_manifest(files[0], options, note)
    origins = [locations.label(files[0])] * len(whole)
    for location in files[1:]:
        part = read_manifest(location, options, note)
        if odd := sorted(part.columns.keys() ^ whole.columns.keys()):
            raise UsageError(f"Only one of {origins[0]} and {locations.label(location)} has {odd[0]}. Give --set.")
        origins += [locations.label(location)] * len(part)
        for name, column in whole.columns.items():
            column += part.columns[name]
    if files[1:]:
        with locations.naming(""):
            whole.refuse_repeats(origins.__getitem__)
    return whole


def read_manifest(location: str, options: ReadOptions, note: Note) -> Manifest:
    """`note` is told of each assumption that the file could not confirm."""
    with locations.naming(location):
        with locations.fetched(location) as file:
            cells = _cells(file, options, note)
        take_named_totals(cells, options, note)
        if not cells.numbers:
            raise BadFile("it declares no partition.")
        if options.pattern or (FILE in cells.columns and not cells.columns.keys() >= {*PARTITION}):
            fill_from_names(cells, options, locations.label(location))
        if cells.from_redshift or options.unload_header:
            _check_unload_header(cells, options, note)
        if unread := ", ".join(map(shown, sorted(cells.unread)[:20])):
            note(f"Not read: {unread}. To load a control total, name it in the feed's `totals`.")
        manifest = understand(cells, options)
    if not (options.trailer or options.no_trailer):
        note_suspected_total(manifest, note)
    return manifest


def _cells(file: IO[bytes], options: ReadOptions, note: Note) -> Cells:
    start = file.read(4)
    file.seek(0)
    if start == b"PK\x03\x04":
        return read_workbook(file, options)
    if start in _NOT_READ:
        raise BadFile(f"it is {_NOT_READ[start]}. Save it as CSV, JSON or xlsx.")
    with decoding.as_text(file, options.encoding, note) as text:
        opening = text.read(100_000)
        if not opening.strip("\ufeff").strip():
            raise BadFile("it is empty.")
        if _JSON.match(opening):
            return read_json(text, options)
        if not (options.header or options.delimiter or text.read(1)) and (blocks := pairs_in(opening)):
            return read_key_values(blocks, options)
        return read_delimited(text, opening, options)


def _check_unload_header(cells: Cells, options: ReadOptions, note: Note) -> None:
    """With HEADER, Redshift counts each file's header line, and does not say so."""
    files = zip(cells.columns.get(FILE, ()), cells.columns.get(COUNT, ()), strict=False)
    bare = next((url for url, count in files if count in (0, "0") or str(url).lower().endswith(_NEVER_HEADED)), None)
    if bare and options.unload_header:
        raise BadFile(f"{shown(bare)} cannot have a header line. Leave out --unload-header.")
    if not bare and not options.unload_header:
        note("If it was unloaded with HEADER, each file's count includes that line: give --unload-header.")
