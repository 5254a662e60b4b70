"""Finds PostgreSQL's server programs on this machine, or installs conda-forge's."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from partition_gate_dagster.demo.conda_forge import install_once
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.migrate import OLDEST_POSTGRESQL

_USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_VERSION_TO_INSTALL = 17


def find_binaries(major: int | None, usable: Callable[[Path], bool]) -> Path | None:
    """Return the folder of a server of that major version, or of any supported one."""
    for folder in _candidates():
        found = _major_version(folder)
        if found >= OLDEST_POSTGRESQL and major in (None, found) and usable(folder):
            return folder
    return None


def install_binaries(major: int | None, cache: Path, say: Callable[[str], None]) -> Path:
    """Install conda-forge's build into the cache, once."""
    major = major or _VERSION_TO_INSTALL
    prefix = cache / f"postgresql-{major}"
    news = f"No PostgreSQL server found. Installing version {major} from conda-forge into {prefix} (160 MB)."
    try:
        install_once(f"postgresql {major}.*", prefix, lambda: say(news))
    except GateError as error:
        raise GateError(f"{error} Install it with your package manager, and run again.") from None
    return prefix / "bin"


def _candidates() -> Iterator[Path]:
    if pg_config := shutil.which("pg_config"):
        yield Path(subprocess.run([pg_config, "--bindir"], capture_output=True, text=True, check=False).stdout.strip())
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    for pattern in _USUAL_PLACES:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(folder: Path) -> int:
    if not all((folder / program).is_file() for program in ("postgres", "initdb", "pg_ctl")):
        return 0
    printed = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"\) (\d+)", printed)
    return int(version[1]) if version else 0
