"""Fetches a producer's file from a path, a URL or standard input."""

import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import requests
from upath import UPath
from urllib3.exceptions import ProtocolError
from xopen import xopen

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests.cells import BadFile

MOST_BYTES = 2**30
TOO_LARGE = "it is larger than the limit of 1 GiB. Split it by batch."


def label(location: str) -> str:
    """Name a location without the credentials that a URL may hold."""
    scheme, is_url, rest = location.partition("://")
    return f"{scheme}://{rest.partition('?')[0].rpartition('@')[2]}" if is_url else location


@contextmanager
def naming(location: str) -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        name = "standard input" if location == "-" else label(location)
        raise UsageError(f"{', '.join(filter(None, [name, error.place]))}: {error}") from None


@contextmanager
def reported(location: str) -> Iterator[None]:
    try:
        yield
    except BadFile:
        raise
    except Exception as error:  # each file system and compression has errors of its own
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, FileNotFoundError):
            cause = "there is no such file or folder"
        elif isinstance(error, EOFError | ProtocolError):
            cause = "it is damaged or cut short"
        elif label(location) != location:
            # Its words may quote any part of the URL.
            cause = type(error).__name__
        raise BadFile(f"it cannot be read: {cause.rstrip('.')}.") from None


def as_path(location: str) -> UPath:
    return UPath(location if "://" in location else Path(location).expanduser().absolute())


@contextmanager
def fetched(location: str) -> Iterator[IO[bytes]]:
    """Give a private copy, unpacked, which can be read twice and cannot change meanwhile."""
    with tempfile.TemporaryFile() as packed, tempfile.TemporaryFile() as unpacked:
        with reported(location):
            with _opened(location) as source:
                _copy(source, packed)
            _copy(xopen(packed, "rb", threads=0), unpacked)
        yield unpacked


def _opened(location: str) -> Any:
    if not location.lower().startswith(("http://", "https://")):
        return sys.stdin.buffer if location == "-" else as_path(location).open("rb")
    response = requests.get(location, stream=True, timeout=60, verify=ssl.get_default_verify_paths().cafile or True)
    if not response.ok:
        raise BadFile(f"it cannot be read: HTTP error {response.status_code}.")
    return response.raw


def _copy(source: Any, copy: IO[bytes]) -> None:
    while chunk := source.read(2**20):
        copy.write(chunk)
        if copy.tell() > MOST_BYTES:
            raise BadFile(TOO_LARGE)
    copy.seek(0)
