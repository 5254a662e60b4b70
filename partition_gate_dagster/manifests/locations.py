"""Fetches a producer's file from a path, a URL or standard input."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import requests
from upath import UPath
from upath.registry import available_implementations
from urllib3.exceptions import ProtocolError
from xopen import xopen

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests.cells import BadFile, shown

MOST_BYTES = 2**30
TOO_LARGE = "it is larger than the limit of 1 GiB. Split it by batch."
_CAUSES = (
    (FileNotFoundError, "there is no such file or folder"),
    (IsADirectoryError, "it is a folder. Name the files in it"),
    (PermissionError, "permission is denied"),
    (ProtocolError, "it is damaged or cut short"),
    (requests.exceptions.SSLError, "the server's certificate is not trusted. Name its authority's in SSL_CERT_FILE"),
    ((requests.ConnectionError, requests.Timeout), "the server does not answer"),
    (ImportError, "its file system's package is not installed. For s3://, install partition-gate-dagster[s3]"),
)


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
    except Exception as error:  # each file system has errors of its own
        raise BadFile(f"it cannot be read: {_cause(error, location)}.") from None


def _cause(error: Exception, location: str) -> str:
    """Say it in our own words. A library's may mean nothing to the user, and may quote the password in a URL."""
    for kind, cause in _CAUSES:
        if isinstance(error, kind):
            return cause
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return "it is not a readable file"
    if scheme.lower() not in available_implementations(fallback=True):
        return f"{shown(scheme)} is not a kind of URL that can be read"
    return f"the request failed ({type(error).__name__}). Check the address and the credentials"


def as_path(location: str) -> UPath:
    return UPath(location if "://" in location else Path(location).expanduser().absolute())


@contextmanager
def fetched(location: str) -> Iterator[IO[bytes]]:
    """Give a private copy, unpacked, which can be read twice and cannot change meanwhile."""
    with tempfile.TemporaryFile() as packed, tempfile.TemporaryFile() as unpacked:
        with reported(location), _opened(location) as source:
            _copy(source, packed)
        try:
            _copy(xopen(packed, "rb", threads=0), unpacked)
        except BadFile:
            raise
        except Exception as error:  # each compression has errors of its own
            cause = _cause(error, "") if getattr(error, "errno", None) else "it is damaged or cut short"
            raise BadFile(f"it cannot be unpacked: {cause}.") from None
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
