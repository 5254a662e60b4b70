"""Where bundles are kept: a folder, or any URL that universal-pathlib opens."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence import layout


class EvidenceError(GateError):
    """A bundle could not be written or fetched."""


def bundle_location(project_dir: Path, store: str, feed: str, gate_run_id: str) -> str:
    if "://" in store:
        return f"{store.rstrip('/')}/{feed}/{gate_run_id}"
    return str(project_dir / Path(store).expanduser() / feed / gate_run_id)


def deposit(folder: Path, location: str) -> None:
    """Copy a finished bundle to its place. The sums go last, so a bundle that was cut short never verifies."""
    files = sorted((path for path in folder.rglob("*") if path.is_file()), key=lambda path: path.name == layout.SUMS)
    with _reported(f"The evidence could not be written to {location}"):
        destination = _open(location)
        local = isinstance(destination, Path)
        if destination.exists():
            raise FileExistsError("a bundle is already there, and none is ever overwritten")
        for path in files:
            copy = destination / path.relative_to(folder).as_posix()
            if local or destination.protocol not in _OBJECT_STORES:
                copy.parent.mkdir(parents=True, exist_ok=True)
            with path.open("rb") as source, copy.open("wb") as stream:
                shutil.copyfileobj(source, stream)
                if local:
                    stream.flush()
                    os.fsync(stream.fileno())


def discard(location: str) -> None:
    """Delete a bundle, if it is there."""
    with _reported(f"The bundle {location} could not be deleted"):
        bundle = _open(location)
        if not bundle.exists():
            return
        if isinstance(bundle, Path):
            shutil.rmtree(bundle)
        else:
            bundle.fs.rm(bundle.path, recursive=True)


@contextmanager
def fetched(location: str) -> Iterator[Path]:
    """Give a bundle as a local folder, downloading it if it is remote."""
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        with _reported(f"Cannot read the bundle {location}"):
            source = _open(location)
            if not source.is_dir():
                raise FileNotFoundError("there is no such folder")
            if not isinstance(source, Path):
                for name in source.fs.find(source.path):
                    copy = Path(scratch, name.removeprefix(source.path.rstrip("/")).lstrip("/")).resolve()
                    if not copy.is_relative_to(Path(scratch).resolve()):
                        raise ValueError(f"the name {name!r} leads out of the bundle")
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    source.fs.get_file(name, str(copy))
                source = Path(scratch)
        yield source


# Object stores have no folders, and creating one would create a bucket whose name was only misspelt.
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")


def _open(location: str) -> Any:
    if "://" not in location:
        return Path(location)
    from upath import UPath

    return UPath(location)


@contextmanager
def _reported(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each file system has errors of its own
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error) or type(error).__name__
        raise EvidenceError(f"{what}: {cause.rstrip('.')}.") from None
