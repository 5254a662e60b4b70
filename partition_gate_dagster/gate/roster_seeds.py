"""Loads a roster's seeds, so that an edit counts at once, whether or not anyone has run `dbt seed`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.manifests.roster_file import RosterFile, read_roster
from partition_gate_dagster.project.dbt_nodes import load_seed_from
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.open_tables import warehouse_of


def read_seed(project: Project, seed: Any) -> RosterFile:
    """Raises UsageError, with the line and the cause, for a file that could be misread."""
    folder = project.directory / (seed.root_path or "")
    return read_roster(folder / seed.original_file_path, seed.original_file_path, seed.config.column_types)


def table_columns(db: Database, seed: Any) -> list[str]:
    """There are none if the seed has never been loaded."""
    return [column.name for column in warehouse_of(db).columns_of(Sql(seed.relation_name)) or []]


def is_loaded(db: Database, seed: Any, file: RosterFile) -> bool:
    """Say whether the seed's table holds the file's lines, in any order."""
    names = table_columns(db, seed)
    if not set(file.names) <= set(names):
        return False

    def as_text(line: Mapping[str, Any]) -> tuple[str, ...]:
        texts = {name: "" if line.get(name) is None else str(line[name]) for name in names}
        # Where dbt chooses the type, it loads TRUE and true alike.
        return tuple(text if name in file.types else text.casefold() for name, text in texts.items())

    rows = warehouse_of(db).rows(Sql(f"select * from {seed.relation_name}"))
    return Counter(map(as_text, rows)) == Counter(map(as_text, file.lines))


def point_at_clean_copy(seed: Any, file: RosterFile, folder: Path) -> None:
    """Have `dbt seed` load the values as the gate read them. The user's file is not changed."""
    copy = folder / f"{seed.name}.csv"
    copy.write_text(file.as_csv(), encoding="utf-8")
    # dbt takes an empty column for whole numbers, and would then refuse the first text that is put in it.
    empty = [name for name in file.names if all(line[name] is None for line in file.lines)]
    load_seed_from(seed, copy, dict.fromkeys(empty, "varchar") | file.types)
