"""Installs the package as a stranger gets it: built from the sources, into an environment of its own."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

from tests.support.programs import program

CHECKOUT = Path(__file__).parents[2]
# The dependencies and the build backend are the test environment's own, so nothing is downloaded.
OFFLINE = (
    "--quiet",
    "--no-deps",
    "--no-index",
    "--no-build-isolation",
    "--no-cache-dir",
    "--disable-pip-version-check",
)


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """Install into a new environment, and return the command and the package's folder."""
    venv.create(folder, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin" / "python"
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder)
    package = site_packages / "partition_gate_dagster"
    assert run(python, "-c", "import partition_gate_dagster as p; print(*p.__path__)", cwd=folder).strip() == str(
        package
    )
    return folder / "bin" / "partition-gate", package


def install_from_git(folder):
    """Commit the sources to a repository, and install from its URL. pip builds a wheel on the way."""
    git, repository = program("git"), folder / "repository"
    for name in ("partition_gate_dagster", "dbt_project"):
        made = shutil.ignore_patterns("target", "__pycache__")
        shutil.copytree(CHECKOUT / name, repository / name, symlinks=True, ignore=made)
    for path in CHECKOUT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, repository)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "--no-verify", "--message", "All")):
        run(git, *arguments, cwd=repository)
    installed = install(f"git+{repository.as_uri()}", folder / "environment")
    shutil.rmtree(repository)
    return installed


def files_of(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files}
