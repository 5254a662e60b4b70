"""Finds PostgreSQL's server programs on this machine, or installs conda-forge's."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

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
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "install.lock"):
        if not (prefix / "installed").exists():
            say(f"No PostgreSQL server found. Installing version {major} from conda-forge into {prefix} (160 MB).")
            try:
                asyncio.run(_install(f"postgresql {major}.*", prefix, cache / "packages"))
            except Exception as error:  # rattler's errors share no base class
                raise GateError(
                    f"Cannot install PostgreSQL {major} from conda-forge: {error}. "
                    "Install it with your package manager, and run again."
                ) from None
            (prefix / "installed").touch()
    return prefix / "bin"


async def _install(specification: str, prefix: Path, packages: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"], [specification], gateway=Gateway(packages), virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, cache_dir=packages, show_progress=False)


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
