"""`doctor`: finds what would stop or weaken the gate, before a run does.

It changes no table of yours. On Trino it creates and drops one scratch table, and creates the target's schema.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from psycopg2 import errorcodes

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.roster_seeds import read_seed
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import MIGRATIONS, OLDEST_POSTGRESQL, applied_migrations
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.onboarding.evidence_check import check_evidence_store
from partition_gate_dagster.onboarding.inspector import inspector_of
from partition_gate_dagster.onboarding.loader_checks import check_loader_columns
from partition_gate_dagster.onboarding.retention_check import check_retention
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.baseline import departures
from partition_gate_dagster.project.digests import rules_of, versions
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.project.roster import has_roster, roster_seeds
from partition_gate_dagster.text import counted

_DBT_VERSIONS = ("1.10.", "1.11.")


def examine(project: Project, feed_name: str | None) -> list[Check]:
    """Check the named feed, or all. A failure hides only the checks that depend on it."""
    checks = [*_software(project), *_password(project)]
    feeds: list[Feed] = []
    try:
        feeds = list(project.feeds.values()) if project.feeds and not feed_name else [project.feed(feed_name)]
        checks.append(Check("project", "ok", f"Feeds: {', '.join(project.feeds)}."))
        if not feed_name:
            broken = project.broken_feeds.values()
            checks += [replace(failed("project", GateError(one.error)), feed=one.name) for one in broken]
    except GateError as error:
        checks.append(failed("project", error))
    for feed in list(feeds):
        try:
            project.require_gated(feed)
        except GateError as error:
            checks.append(failed("target", error))
            feeds.remove(feed)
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
    installed = versions(project)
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


def _password(project: Project) -> Iterator[Check]:
    if "env_var(" in project.profile.parameters.get("password", ""):
        detail = "The password's Jinja cannot be evaluated, so dbt and the gate send it as it is written."
        yield Check("profile", "warn", detail, "Set the environment variable that it names.")


def _server(db: Database) -> Iterator[Check]:
    server = db.rows("ledger/server.sql")[0]
    reached = f"{db.profile.address}, PostgreSQL {server['version'].split()[0]}"
    if server["major_version"] < OLDEST_POSTGRESQL:
        yield Check("connection", "fail", f"{reached}.", f"Use PostgreSQL {OLDEST_POSTGRESQL} or later.")
    elif db.value("select current_setting('transaction_read_only')::boolean"):
        yield Check("connection", "fail", f"{reached}, is read-only.", "Connect to the primary, as a role that writes.")
    elif _shares_sessions(db):
        detail = f"{reached}, is behind a transaction pooler, so two gates could hold the same lock."
        yield Check("connection", "fail", detail, "Connect to PostgreSQL's own port, or to a pool in session mode.")
    else:
        yield Check("connection", "ok", f"{reached}.")
    # A ledger that the role may not read is named under privileges.
    with suppress(GateError):
        if set(applied_migrations(db)) - set(MIGRATIONS):
            yield Check("ledger", "fail", "A newer Partition Gate has written it.", "Upgrade this installation.")


def _shares_sessions(db: Database) -> bool:
    """A pooler hands out the session that was used last, or the next in turn. Asking in this order shows both."""
    with Database(db.profile) as other:
        first, again, others, last = (each.value("select pg_backend_pid()") for each in (db, db, other, db))
    return not first == again == last != others


def _warehouse(db: Database, feed: Feed) -> list[Check]:
    checks: list[Check] = []
    try:
        inspector = inspector_of(db)
        checks.extend(inspector.checks(feed))
        if all(check.status != "fail" for check in checks):
            checks.extend(check_loader_columns(inspector, feed))
            checks.extend(check_retention(db, feed))
    except GateError as error:
        is_explained = any(check.name == "privileges" and check.status == "fail" for check in checks)
        if not (is_explained and getattr(error, "code", None) == errorcodes.INSUFFICIENT_PRIVILEGE):
            checks.append(failed("columns", error))
    return checks


def _settings(project: Project, feed: Feed) -> Iterator[Check]:
    for seed in roster_seeds(project.graph, feed):
        try:
            lines = counted(len(read_seed(project, seed).lines), "line")
            yield Check("roster", "ok", f"{seed.original_file_path} has {lines}.")
        except GateError as error:
            yield failed("roster", error)
    if feed.settings.due_every is None and has_roster(project.graph, feed):
        yield Check("due_every", "ok", "Not needed: the roster's calendar says when rows are owed.")
    elif feed.settings.due_every is None:
        fix = f"Set partition_gate.due_every in {feed.file}: 26h suits a daily feed."
        yield Check("due_every", "warn", "Not set, so a producer that sends nothing at all goes unnoticed.", fix)
    else:
        yield Check("due_every", "ok", f"A batch is due every {feed.settings.as_json()['due_every']}.")
    for departure in departures(project, feed, rules_of(project, feed)):
        yield failed("baseline", GateError(departure))
    yield check_evidence_store(project, feed)
