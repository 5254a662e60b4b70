"""Keeps a project's copy of the gate's dbt package equal to the one that ships with this code."""

import hashlib
import os
import shutil
from pathlib import Path

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.profile import read_project_file, rendered

SHIPPED = Path(__file__).parent.parent / "dbt_package"
VENDORED = Path("vendor/partition_gate")


def file_digests(package: Path) -> dict[str, str]:
    """Digest each file of a package. Line endings do not count, because git may change them."""
    return {
        path.relative_to(package).as_posix(): hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for path in sorted([*package.glob("dbt_project.yml"), *package.glob("macros/**/*.sql")])
    }


def installed_at(project_dir: Path) -> Path:
    configured = read_project_file(project_dir).get("packages-install-path", "dbt_packages")
    return project_dir / str(rendered(configured, project_dir / "dbt_project.yml")) / "partition_gate"


def link(project_dir: Path) -> None:
    """Do for our package alone what `dbt deps` does for a local one, which a fresh clone still lacks."""
    installed, vendored = installed_at(project_dir), project_dir / VENDORED
    if installed.exists():
        return
    if not vendored.is_dir():
        raise UsageError(f"{project_dir} lacks the gate's dbt package. Run `partition-gate init` there.")
    try:
        installed.parent.mkdir(parents=True, exist_ok=True)
        if installed.is_symlink() and not installed.exists():
            installed.unlink(missing_ok=True)
        installed.symlink_to(os.path.relpath(vendored, installed.parent), target_is_directory=True)
    except OSError as error:
        if not installed.exists():
            raise UsageError(f"Cannot link {installed}: {error.strerror}. Run `dbt deps` in the project.") from None


def vendor(project_dir: Path) -> None:
    """Put the shipped package in the project, in place of any copy there."""
    for old in (installed_at(project_dir), project_dir / VENDORED):
        if old.is_symlink():
            old.unlink()
        elif old.exists():
            shutil.rmtree(old)
    shutil.copytree(SHIPPED, project_dir / VENDORED, copy_function=shutil.copyfile)


def files_out_of_step(package: Path) -> list[str]:
    ours, theirs = file_digests(SHIPPED), file_digests(package)
    return sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))


def require_in_step(project_dir: Path) -> None:
    if differing := files_out_of_step(installed_at(project_dir)):
        more = f" and {len(differing) - 1} more" if differing[1:] else ""
        raise UsageError(
            f"The project's copy of the gate's dbt package is not this version's: {differing[0]}{more} differ. "
            "Run `partition-gate init --upgrade`, and commit the result."
        )
