"""Completions from the `_SUCCESS` files that Spark, Hadoop and others leave in Hive-style folders."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from partition_gate_dagster.manifests import locations
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions
from partition_gate_dagster.manifests.columns import PARTITION
from partition_gate_dagster.manifests.completions import Completion
from partition_gate_dagster.manifests.file_names import named_by
from partition_gate_dagster.manifests.manifest import understand
from partition_gate_dagster.text import counted

_MARKER = "_SUCCESS"
_NEVER = datetime.min.replace(tzinfo=UTC)


def read_markers(location: str, options: ReadOptions, note: Callable[[str], None]) -> list[Completion]:
    """Return a completion for each partition that has a marker in or above its folder, and no newer data file."""
    with locations.naming(location):
        with locations.reported(location):
            root, files = _files(location)
        # A partition may be spread over several folders, and is finished only when each is.
        marks: dict[tuple[tuple[str, str], ...], list[datetime | None]] = {}
        for folder, newest in sorted(_partitions(root, files, options).items()):
            values = tuple(sorted(named_by(folder, options).items()))
            marks.setdefault(values, []).append(_marked_at(folder, newest, files))
        finished = {values: max(filter(None, times)) for values, times in marks.items() if all(times)}
        if unmarked := len(marks) - len(finished):
            note(f"No {_MARKER} vouches for {counted(unmarked, 'partition')}: there is none, or a file is newer.")
        cells = Cells("marked partition")
        for number, values in enumerate(finished, 1):
            cells.add(number, dict(values))
        lines = understand(cells, options).lines(*PARTITION, "batch_id", "manifest_revision") if finished else ()
    return [replace(Completion(*line), completed_at=at) for line, at in zip(lines, finished.values(), strict=True)]


def _files(location: str) -> tuple[str, dict[str, datetime]]:
    root = locations.as_path(location)
    if not root.is_dir():
        raise FileNotFoundError
    root.fs.invalidate_cache()
    # An object store has no folders, so consoles and Hadoop stand an empty object in for one.
    names = [name for name in root.fs.find(root.path) if not name.endswith(("/", "_$folder$"))]
    return root.path.rstrip("/"), {name: root.fs.modified(name) for name in names}


def _partitions(root: str, files: dict[str, datetime], options: ReadOptions) -> dict[str, datetime]:
    """Give each partition's folder, the shortest path that names all that those below it do, and its newest file."""
    newest: dict[str, datetime] = {}
    for path, moment in files.items():
        folder, _, name = path.rpartition("/")
        # Not work in progress, such as Spark's _temporary. Checksums and logs may be written after the marker.
        if not any(part.startswith(("_", ".")) and "=" not in part for part in folder.removeprefix(root).split("/")):
            newest[folder] = max(_NEVER if name.startswith(("_", ".")) else moment, newest.get(folder, _NEVER))
    partitions: dict[str, datetime] = {}
    for folder, moment in newest.items():
        values = named_by(folder, options)
        if {*PARTITION} <= {*values, *options.constants}:
            while folder != root and named_by(parent := folder.rpartition("/")[0], options) == values:
                folder = parent
            partitions[folder] = max(moment, partitions.get(folder, moment))
    if newest and not partitions:
        raise BadFile("no folder names both a tenant and a date. Give --column tenant_id=KEY, --tenant or --date.")
    return partitions


def _marked_at(folder: str, newest_file: datetime, files: dict[str, datetime]) -> datetime | None:
    markers = (files.get(str(above / _MARKER)) for above in PurePosixPath(folder, _MARKER).parents)
    return next((marker for marker in markers if marker and marker >= newest_file), None)
