"""`doctor`: finds what would stop or weaken the gate, before a run does. It changes nothing in the warehouse."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.store import bundle_location
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import MIGRATIONS, OLDEST_POSTGRESQL, ledger_exists
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.onboarding.privileges import check_privileges
from partition_gate_dagster.onboarding.table_checks import check_tables
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.baseline import departures
from partition_gate_dagster.project.digests import rules_of, versions
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

_DBT_VERSIONS = ("1.10.", "1.11.")


def examine(project: Project, feed_name: str | None) -> list[Check]:
    """Check the named feed, or all. A failure hides only the checks that depend on it."""
    checks = list(_software(project))
    feeds: list[Feed] = []
    try:
        feeds = list(project.feeds.values()) if project.feeds and not feed_name else [project.feed(feed_name)]
        checks.append(Check("project", "ok", f"Feeds: {', '.join(project.feeds)}."))
    except GateError as error:
        checks.append(failed("project", error))
    found = {feed.name: list(_settings(project, feed)) for feed in feeds}
    try:
        with Database(project.profile) as db:
            checks += _server(db)
            for feed in feeds:
                found[feed.name][:0] = _warehouse(db, feed)
    except GateError as error:
        checks.append(failed("connection", error))
    return checks + [replace(check, feed=name) for name, own in found.items() for check in own]


def _software(project: Project) -> Iterator[Check]:
    installed = versions()
    listed = ", ".join(f"{name} {version}" for name, version in installed.items()) + "."
    if installed["dbt-core"].startswith(_DBT_VERSIONS):
        yield Check("versions", "ok", listed)
    else:
        yield Check("versions", "fail", listed, "Install 'dbt-core>=1.10,<1.12'.")
    try:
        dbt_package.link(project.directory)
        dbt_package.require_in_step(project.directory)
        yield Check("dbt package", "ok", "The project's copy is this version's.")
    except GateError as error:
        yield failed("dbt package", error)


def _server(db: Database) -> Iterator[Check]:
    server = db.rows("ledger/server")[0]
    reached = f"{db.profile.address}, PostgreSQL {server['version'].split()[0]}"
    if server["major_version"] < OLDEST_POSTGRESQL:
        yield Check("connection", "fail", f"{reached}.", f"Use PostgreSQL {OLDEST_POSTGRESQL} or later.")
    elif db.value("onboarding/is_read_only"):
        yield Check("connection", "fail", f"{reached}, is read-only.", "Connect to the primary, as a role that writes.")
    else:
        yield Check("connection", "ok", f"{reached}.")
    # A ledger that the role may not read is named under privileges.
    with suppress(GateError):
        if ledger_exists(db) and set(db.column("ledger/list_migrations")) - set(MIGRATIONS):
            yield Check("ledger", "fail", "A newer Partition Gate has written it.", "Upgrade this installation.")


def _warehouse(db: Database, feed: Feed) -> list[Check]:
    checks = list(check_privileges(db, feed))
    try:
        checks.extend(check_tables(db, feed))
    except GateError as error:
        if getattr(error, "code", None) != "42501" or checks[0].status == "ok":
            checks.append(failed("columns", error))
    return checks


def _settings(project: Project, feed: Feed) -> Iterator[Check]:
    if feed.settings.due_every is None:
        fix = f"Set partition_gate.due_every in {feed.file}: 26h suits a daily feed."
        yield Check("due_every", "warn", "Not set, so a producer that sends nothing at all goes unnoticed.", fix)
    else:
        yield Check("due_every", "ok", f"A batch is due every {feed.settings.as_json()['due_every']}.")
    for departure in departures(project, feed, rules_of(project, feed)):
        yield failed("baseline", GateError(departure))
    yield _evidence(bundle_location(project.directory, feed.settings.evidence, feed.name, "").rstrip("/"), feed)


def _evidence(folder: str, feed: Feed) -> Check:
    try:
        if "://" in folder:
            from upath import UPath

            probe = UPath(folder) / f".doctor-{uuid.uuid4().hex}"
            probe.write_bytes(b"")
            # A store that keeps evidence safe may well forbid deleting.
            with suppress(Exception):
                probe.unlink()
        else:
            tempfile.TemporaryFile(
                dir=next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
            ).close()
    except Exception as error:  # each file system has errors of its own
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        fix = f"Let this user write there, or set partition_gate.evidence in {feed.file}."
        return Check("evidence", "fail", f"Cannot write to {folder}: {cause.rstrip('.')}.", fix)
    return Check("evidence", "ok", f"{folder} can be written.")
