"""Finds out which demo was played in a folder."""

from collections.abc import Callable
from pathlib import Path

from partition_gate_dagster.demo.workspace import Workspace


def workspace_in(
    directory: Path, project: Path | None = None, say: Callable[[str], None] = lambda _: None
) -> Workspace:
    """Return the workspace of whichever demo was played there."""
    if not (directory.expanduser() / "trino").is_dir():
        return Workspace(directory, project, say)
    # Trino's client comes with an extra.
    from partition_gate_dagster.demo.on_trino import TrinoWorkspace

    return TrinoWorkspace(directory, None, say)
