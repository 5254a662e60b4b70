"""Reads a dbt project's files leniently and without dbt, which cannot parse an unfinished or a foreign project."""

from pathlib import Path
from typing import Any


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """List the files that dbt would read, which an editor's backups are not."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes and path.is_file() and not path.name.startswith((".", "#", "~"))
    )


def mapping(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return child if isinstance(child := parent.get(key), dict) else {}


def entries(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = parent.get(key)
    return [one for one in listed if isinstance(one, dict) and "name" in one] if isinstance(listed, list) else []


def meta_of(table: dict[str, Any]) -> dict[str, Any]:
    return mapping(table, "meta") | mapping(mapping(table, "config"), "meta")
