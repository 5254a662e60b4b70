"""Creates the ledger and brings it up to date."""

from pathlib import Path

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import relation_exists
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.templates import Sql, identifier

MIGRATIONS = sorted(path.stem for path in (Path(__file__).parent / "migrations").glob("*.sql"))
OLDEST_POSTGRESQL = 15


def ledger_exists(db: Database) -> bool:
    return relation_exists(db, Sql(f"{db.ledger}.migration"))


def applied_migrations(db: Database) -> list[str]:
    return sorted(db.column("select name from {{ ledger }}.migration")) if ledger_exists(db) else []


def migrate(db: Database) -> None:
    """Apply the migrations that the ledger lacks, each in a transaction."""
    if not _pending(db):
        return
    with advisory_lock(db, "schemas"):
        server = db.rows("ledger/server.sql")[0]
        if server["major_version"] < OLDEST_POSTGRESQL:
            raise UsageError(f"The gate needs PostgreSQL {OLDEST_POSTGRESQL} or later, not {server['version']}.")
        create_schema(db, db.profile.ledger_schema)
        for name in _pending(db):
            with db.transaction():
                db.execute(f"ledger/migrations/{name}.sql")
                db.execute("insert into {{ ledger }}.migration (name) values ({{ name }})", name=name)


def create_schema(db: Database, schema: str) -> None:
    # `if not exists` would ask for the right to create schemas even when there is nothing to create.
    if not db.value("select exists(select from pg_namespace where nspname = {{ schema }}) as found", schema=schema):
        with advisory_lock(db, "schemas"):
            db.execute("create schema if not exists {{ schema }}", schema=identifier(schema))


def _pending(db: Database) -> list[str]:
    applied = applied_migrations(db)
    if unknown := sorted(set(applied) - set(MIGRATIONS)):
        raise UsageError(
            f"The ledger in schema {db.ledger} was written by a newer Partition Gate (migration {unknown[-1]}). "
            "Upgrade this installation."
        )
    return [name for name in MIGRATIONS if name not in applied]
