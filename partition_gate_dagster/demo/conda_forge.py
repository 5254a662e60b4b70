"""Installs a server's programs from conda-forge, with no need for conda."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from partition_gate_dagster.errors import GateError


def install_once(specification: str, prefix: Path, on_start: Callable[[], None]) -> None:
    """Install the package into `prefix`, unless it is there. The downloads are kept beside it."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.parent / "install.lock"):
        if (prefix / "installed").exists():
            return
        on_start()
        try:
            asyncio.run(_install(specification, prefix, prefix.parent / "packages"))
        except Exception as error:  # rattler's errors share no base class
            raise GateError(f"Cannot install {specification} from conda-forge: {error}.") from None
        (prefix / "installed").touch()


async def _install(specification: str, prefix: Path, packages: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"], [specification], gateway=Gateway(packages), virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, cache_dir=packages, show_progress=False)
