"""`init --table`: declares a feed for a table that is already in the warehouse."""

import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.columns import Guess
from partition_gate_dagster.onboarding.inspector import Inspector, inspector_of
from partition_gate_dagster.onboarding.layout import Layout
from partition_gate_dagster.onboarding.roster import Roster, draft_roster
from partition_gate_dagster.onboarding.scaffold import Scaffolding, init_project, project_files, write_files
from partition_gate_dagster.onboarding.source_yaml import added_to_source, new_source
from partition_gate_dagster.onboarding.table_settings import UNSAFE, guess_table
from partition_gate_dagster.project.profile import Profile, read_profile
from partition_gate_dagster.project.settings import MODEL_NAME, parse_settings
from partition_gate_dagster.templates import identifier
from partition_gate_dagster.warehouses.open_tables import warehouse_of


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
    # The load time that `init` would have chosen, where the source already has another.
    other_load_time: Guess | None = None


def init_with_table(
    directory: Path, wanted: Wanted, target: str | None, profiles_dir: Path | None, *, upgrade: bool
) -> tuple[Scaffolding, NewFeed]:
    """Write the table's declaration, unless it has one, and all else that `init` does."""
    layout = Layout(directory)
    with Database(_profile(layout, target, profiles_dir)) as db:
        schema, table = _find(inspector_of(db), wanted.table)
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


def _find(inspector: Inspector, table: str) -> tuple[str, str]:
    tables = inspector.tables()
    # Read the name as SQL would, and failing that as it was typed.
    written = re.findall(r'"(?:[^"]|"")*"|[^.]+', table)
    parts = tuple(part[1:-1].replace('""', '"') if part[0] == '"' else part.strip().lower() for part in written)
    found = [one for one in tables if parts in (one, one[1:])] or [one for one in tables if ".".join(one) == table]
    if len(found) != 1:
        choices = [".".join(one) for one in found or tables]
        problem = "several tables named" if found else "no table or view"
        raise UsageError(f"{inspector.address} has {problem} `{table}`. {suggest(table, choices)}")
    if UNSAFE.search("".join(found[0])):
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
    guessed = guess_table(db, schema, table, wanted.tenant)
    settings, roster, controls = dict(guessed.settings), None, []
    if wanted.roster:
        roster = draft_roster(guessed, layout, name)
        settings |= {"batch": None, "counts": "at_least", "manifest": f"{name}_owed", "completions": None}
        settings["min_volume"] = Guess("60%", "a day with less of its tenant's usual number of rows is held")
    else:
        controls = _control_tables(db, layout, schema, name)
        settings["due_every"] = Guess("26h", "a daily load. The gate reports it if no batch comes for so long")
        settings |= dict(zip(("manifest", "completions"), controls, strict=True))
    config = {
        "loaded_at_field": guessed.loaded_at,
        "freshness": {"error_after": Guess({"count": 26, "period": "hour"}, "a daily load. An older batch is held")},
        "meta": {"partition_gate": settings},
    }
    listed = {(one.source, one.name) for one in layout.tables}
    unlisted = [other for other in controls if usable and (usable[0].source, other) not in listed]
    other_load_time = None
    if usable and (text := added_to_source(usable[0], config, unlisted)):
        path = usable[0].file
        if usable[0].loaded_at not in (None, guessed.loaded_at.value):
            other_load_time = guessed.loaded_at
    else:
        # dbt lets a source span files, but not name a table twice.
        source = _feed_name(schema)
        source += "_gated" if any((source, other) in listed for other in (name, *controls)) else ""
        entry = {"name": name} | ({} if table == name else {"identifier": table}) | {"config": config}
        text = new_source(source, schema, entry, controls)
    return NewFeed(name, {path: text} | (roster.files if roster else {}), roster, other_load_time)


def _control_tables(db: Database, layout: Layout, schema: str, feed: str) -> list[str]:
    # A manifest does not name its feed, so a table that another feed reads cannot be shared.
    taken = {name for other in layout.feeds for name in (other.settings.manifest, other.settings.completions)}
    return [
        usual if usual not in taken and warehouse_of(db).columns_of(identifier(schema, usual)) else f"{feed}_{role}"
        for usual, role in (("expected_partitions", "manifest"), ("delivery_completion", "completions"))
    ]
