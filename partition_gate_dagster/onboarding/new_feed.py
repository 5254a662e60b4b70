"""`init --table`: declares a feed for a table that is already in the warehouse."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.onboarding.guesses import TableColumn, guess_load_time, guess_settings
from partition_gate_dagster.onboarding.layout import Layout
from partition_gate_dagster.onboarding.scaffold import Scaffolding, init_project, project_files, write_files
from partition_gate_dagster.onboarding.templates import file_text
from partition_gate_dagster.project.profile import Profile, read_profile
from partition_gate_dagster.project.settings import parse_settings
from partition_gate_dagster.templates import identifier

# dbt evaluates Jinja in a source's YAML, and does not escape a quote in a name.
_UNSAFE = re.compile(r'\{[{%#]|["\x00-\x1f]')


def init_with_table(
    directory: Path, table: str, name: str | None, target: str | None, profiles_dir: Path | None, *, upgrade: bool
) -> tuple[Scaffolding, str]:
    """Write the table's declaration, unless it has one, and all else that `init` does. Return the feed's name too."""
    layout = Layout(directory)
    with Database(_profile(layout, target, profiles_dir)) as db:
        schema, relation = _find(db, table)
        for feed in layout.feeds:
            if (feed.schema, feed.identifier) == (schema, relation) and name in (None, feed.name):
                return init_project(directory, target, profiles_dir, upgrade=upgrade), feed.name
        name = name or _feed_name(relation)
        path = layout.model_paths[0] / "partition_gate" / f"{name}_source.yml"
        if path.exists() or name in (feed.name for feed in layout.feeds):
            raise UsageError(f"The project already has a feed or a file named for `{name}`. Give another with --feed.")
        parse_settings({}, name, "--feed")
        text = _declaration(db, layout, schema, relation, name)
    write_files({path: text})
    try:
        done = init_project(directory, target, profiles_dir, upgrade=upgrade)
    except UsageError:
        path.unlink()
        raise
    done.written.insert(0, layout.name_of(path))
    return done, name


def _profile(layout: Layout, target: str | None, profiles_dir: Path | None) -> Profile:
    """Return the profile that the project will have, without yet writing to it."""
    if not (missing := project_files(layout, target, profiles_dir)):
        return read_profile(layout.directory, target, profiles_dir)
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        kept = [path for path in (layout.project_file, layout.directory / "profiles.yml") if path.exists()]
        files = {path: path.read_text(encoding="utf-8") for path in kept} | missing
        write_files({Path(scratch, path.name): text for path, text in files.items()})
        is_new = any(path.name == "profiles.yml" for path in missing)
        profile = read_profile(Path(scratch), target, None if is_new else profiles_dir)
        return replace(profile, directory=layout.directory) if profile.directory == Path(scratch) else profile


def _find(db: Database, table: str) -> tuple[str, str]:
    tables = [(row["schema"], row["name"]) for row in db.rows("onboarding/list_tables")]
    try:
        parts = tuple(db.value("onboarding/split_name", name=table))
    except WarehouseError:
        parts = ()
    # As SQL would read it; failing that, as it was typed.
    found = [one for one in tables if parts in (one, one[1:])] or [one for one in tables if ".".join(one) == table]
    if len(found) != 1:
        choices = [".".join(one) for one in found or tables]
        raise UsageError(f"{db.profile.address} has no one table or view `{table}`. {suggest(table, choices)}")
    if _UNSAFE.search("".join(found[0])):
        raise UsageError(f"dbt cannot name {table}, because of its quotes or braces. Gate a view over it.")
    return found[0]


def _feed_name(written: str) -> str:
    name = re.sub(r"\W+", "_", written, flags=re.ASCII).strip("_").lower()
    return (name if name[:1].isalpha() else f"feed_{name}")[:40].rstrip("_")


def _declaration(db: Database, layout: Layout, schema: str, table: str, feed: str) -> str:
    relation = identifier(schema, table).text
    columns = [TableColumn(**row) for row in db.rows("onboarding/describe_columns", relation=relation)]
    columns = [column for column in columns if not _UNSAFE.search(column.name)]
    loaded_at = guess_load_time(columns)
    if loaded_at is None:
        raise UsageError(
            f"{schema}.{table} has no timestamp column, and the gate measures freshness by the time of loading. "
            "Add `loaded_at timestamptz default now()`, or gate a view that has one."
        )
    key = db.value("onboarding/unique_key", relation=relation) or []
    # A manifest does not name its feed, so a table that another feed reads cannot be shared.
    taken = {name for other in layout.feeds for name in (other.settings.manifest, other.settings.completions)}
    manifest, completions = (
        usual if usual not in taken and columns_of(db, identifier(schema, usual)) else f"{feed}_{role}"
        for usual, role in (("expected_partitions", "manifest"), ("delivery_completion", "completions"))
    )
    # dbt lets a source span files, but not name a table twice.
    source = _feed_name(schema)
    if any(one.source == source and one.name in (feed, manifest, completions) for one in layout.tables):
        source += "_gated"
    return file_text(
        "source.yml",
        source=source,
        schema=schema,
        feed=feed,
        table=table,
        loaded_at=loaded_at,
        guesses=guess_settings(columns, [] if _UNSAFE.search("".join(key)) else key, loaded_at),
        manifest=manifest,
        completions=completions,
    )
