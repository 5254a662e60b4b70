"""`init --table`: declares a feed for a table that is already in the warehouse."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.onboarding.guesses import (
    Guess,
    TableColumn,
    guess_load_time,
    guess_settings,
    guess_tenant,
    tenant_candidates,
)
from partition_gate_dagster.onboarding.layout import Layout
from partition_gate_dagster.onboarding.roster import Roster, draft_roster
from partition_gate_dagster.onboarding.scaffold import Scaffolding, init_project, project_files, write_files
from partition_gate_dagster.onboarding.source_yaml import added_to_source, new_source
from partition_gate_dagster.project.profile import Profile, read_profile
from partition_gate_dagster.project.settings import MODEL_NAME, parse_settings
from partition_gate_dagster.templates import Sql, identifier

# dbt evaluates Jinja in a source's YAML, and does not escape a quote in a name.
_UNSAFE = re.compile(r'\{[{%#]|["\x00-\x1f]')


@dataclass(frozen=True)
class Wanted:
    """What the user asked of `init --table`."""

    table: str
    feed: str | None = None
    tenant: str | None = None
    roster: bool = False


@dataclass
class NewFeed:
    name: str
    # Each file's whole text. The declaration comes first, and may be a file of the user's with lines added.
    files: dict[Path, str] = field(default_factory=dict)
    roster: Roster | None = None


def init_with_table(
    directory: Path, wanted: Wanted, target: str | None, profiles_dir: Path | None, *, upgrade: bool
) -> tuple[Scaffolding, NewFeed]:
    """Write the table's declaration, unless it has one, and all else that `init` does."""
    layout = Layout(directory)
    with Database(_profile(layout, target, profiles_dir)) as db:
        db.profile.require_postgres("`init --table`, which guesses a feed's settings,")
        schema, table = _find(db, wanted.table)
        new = _already_declared(layout, schema, table, wanted) or _draft(db, layout, schema, table, wanted)
    before = {path: path.read_bytes() for path in new.files if path.exists()}
    try:
        write_files(new.files)
        done = init_project(directory, target, profiles_dir, upgrade=upgrade)
    except UsageError:
        for path in filter(Path.exists, new.files):
            path.write_bytes(before[path]) if path in before else path.unlink()
        raise
    done.written[:0] = map(layout.name_of, new.files)
    return done, new


def _already_declared(layout: Layout, schema: str, table: str, wanted: Wanted) -> NewFeed | None:
    for feed in layout.feeds:
        if (feed.schema, feed.identifier) == (schema, table) and wanted.feed in (None, feed.name):
            has_roster = f"{feed.name}_roster" in layout.buildable
            if (wanted.roster and not has_roster) or wanted.tenant not in (None, feed.settings.tenant):
                raise UsageError(
                    f"{layout.name_of(feed.file)} already declares the feed `{feed.name}`, and `init` changes no "
                    "setting. Edit it there, or remove the feed and run this again."
                )
            return NewFeed(feed.name)
    return None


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


def _draft(db: Database, layout: Layout, schema: str, table: str, wanted: Wanted) -> NewFeed:
    theirs = [one for one in layout.tables if (one.schema, one.identifier) == (schema, table) and one.settings is None]
    usable = [one for one in theirs if MODEL_NAME.fullmatch(one.name) and wanted.feed in (None, one.name)]
    name = usable[0].name if usable else wanted.feed or _feed_name(table)
    path = layout.model_paths[0] / "partition_gate" / f"{name}_source.yml"
    if path.exists() or name in (feed.name for feed in layout.feeds):
        raise UsageError(f"The project already has a feed or a file named for `{name}`. Give another with --feed.")
    parse_settings({}, name, "--feed")
    relation = identifier(schema, table)
    columns = [TableColumn(**row) for row in db.rows("onboarding/describe_columns", relation=relation.text)]
    columns = [column for column in columns if not _UNSAFE.search(column.name)]
    loaded_at = guess_load_time(columns)
    if loaded_at is None:
        raise UsageError(
            f"{schema}.{table} has no timestamp column, and the gate measures freshness by the time of loading. "
            "Add `loaded_at timestamptz default now()`, or gate a view that has one."
        )
    key = db.value("onboarding/unique_key", relation=relation.text) or []
    settings: dict[str, Any] = {"tenant": _tenant(db, relation, columns, wanted.tenant)}
    settings |= guess_settings(columns, [] if _UNSAFE.search("".join(key)) else key, loaded_at)
    roster, controls = None, []
    if wanted.roster:
        tenant, business_date = (_as_sql(settings[key], columns) for key in ("tenant", "business_date"))
        roster = draft_roster(db, layout, name, relation, tenant, business_date)
        # The roster itself notices a day on which nothing comes.
        del settings["due_every"]
        settings |= {"batch": None, "counts": "at_least", "manifest": f"{name}_owed", "completions": None}
    else:
        controls = _control_tables(db, layout, schema, name)
        settings |= dict(zip(("manifest", "completions"), controls, strict=True))
    config = {
        "loaded_at_field": loaded_at,
        "freshness": {"error_after": Guess({"count": 26, "period": "hour"}, "a daily load. An older batch is held")},
        "meta": {"partition_gate": settings},
    }
    listed = {(one.source, one.name) for one in layout.tables}
    unlisted = [other for other in controls if usable and (usable[0].source, other) not in listed]
    if usable and (text := added_to_source(usable[0], config, unlisted)):
        path = usable[0].file
    else:
        # dbt lets a source span files, but not name a table twice.
        source = _feed_name(schema)
        source += "_gated" if any((source, other) in listed for other in (name, *controls)) else ""
        entry = {"name": name} | ({} if table == name else {"identifier": table}) | {"config": config}
        text = new_source(source, schema, entry, controls)
    return NewFeed(name, {path: text} | (roster.files if roster else {}), roster)


def _tenant(db: Database, relation: Sql, columns: list[TableColumn], chosen: str | None) -> Guess | str:
    names = [column.name for column in columns]
    if chosen is not None and chosen not in names:
        raise UsageError(f"--tenant: {relation} has no column `{chosen}`. {suggest(chosen, names)}")
    if chosen is not None:
        return chosen
    candidates, distinct = tenant_candidates(columns), {}
    # Where the role may not read the table, the names alone decide.
    with suppress(WarehouseError), db.transaction():
        if counted := [column.name for column in candidates]:
            (distinct,) = db.rows("onboarding/count_distinct", relation=relation, columns=counted, most_rows=1_000_000)
    return guess_tenant(candidates, distinct)


def _as_sql(setting: Guess | str, columns: list[TableColumn]) -> Sql:
    written = str(setting.value) if isinstance(setting, Guess) else setting
    return Sql(next((column.quoted for column in columns if column.name == written), written))


def _control_tables(db: Database, layout: Layout, schema: str, feed: str) -> list[str]:
    # A manifest does not name its feed, so a table that another feed reads cannot be shared.
    taken = {name for other in layout.feeds for name in (other.settings.manifest, other.settings.completions)}
    return [
        usual if usual not in taken and columns_of(db, identifier(schema, usual)) else f"{feed}_{role}"
        for usual, role in (("expected_partitions", "manifest"), ("delivery_completion", "completions"))
    ]
