"""Guesses the settings that describe a landing table."""

import re
from dataclasses import dataclass
from typing import Any

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.columns import Guess, TableColumn
from partition_gate_dagster.onboarding.guesses import (
    guess_load_time,
    guess_settings,
    guess_tenant,
    known_load_time,
    tenant_candidates,
)
from partition_gate_dagster.onboarding.inspector import inspector_of
from partition_gate_dagster.onboarding.landed_rows import LandedRows
from partition_gate_dagster.onboarding.loaders import loader_of
from partition_gate_dagster.onboarding.row_identity import guess_for_loader, guess_key, key_by_name
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.open_tables import warehouse_of

# dbt evaluates Jinja in a source's YAML, and does not escape a quote in a name.
UNSAFE = re.compile(r'\{[{%#]|["\x00-\x1f]')


@dataclass(frozen=True)
class GuessedTable:
    loaded_at: Guess
    # Each is a Guess, or a value that is known.
    settings: dict[str, Any]
    columns: list[TableColumn]
    rows: LandedRows

    def as_sql(self, setting: str) -> Sql:
        written = _text(self.settings[setting])
        return Sql(next((column.quoted for column in self.columns if column.name == written), written))


def guess_table(db: Database, schema: str, table: str, tenant: str | None) -> GuessedTable:
    inspector, rows = inspector_of(db), LandedRows(db, identifier(schema, table))
    columns = [column for column in inspector.columns(rows.relation) if not UNSAFE.search(column.name)]
    loader = loader_of(columns)
    from_source = [column for column in columns if not (loader and loader.owns(column.name))]
    loaded_at = known_load_time(columns, inspector) or guess_load_time(from_source)
    if loaded_at is None:
        raise UsageError(
            f"{schema}.{table} has no timestamp column, and the gate measures freshness by the time of loading. "
            "Add a column such as `loaded_at` that each load sets, or gate a view that has one."
        )
    names = [column.name for column in columns]
    if tenant is not None and tenant not in names:
        raise UsageError(f"--tenant: {rows.relation} has no column `{tenant}`. {suggest(tenant, names)}")
    settings: dict[str, Any] = {"tenant": tenant or _guess_tenant(from_source, rows)}
    settings |= guess_settings(from_source, loaded_at, inspector)
    declared = inspector.unique_key(rows.relation)
    settings["key"] = key = guess_key([] if UNSAFE.search("".join(declared)) else declared)
    if loader:
        likeliest = key if key.value else key_by_name(loader, table, columns, _text(settings["tenant"]), rows)
        settings |= guess_for_loader(loader, columns, likeliest, warehouse_of(db).lacks)
    return GuessedTable(loaded_at, settings | inspector.required_settings, columns, rows)


def _guess_tenant(columns: list[TableColumn], rows: LandedRows) -> Guess:
    candidates = tenant_candidates(columns)
    return guess_tenant(candidates, rows.distinct_values([column.name for column in candidates]))


def _text(setting: Guess | str) -> str:
    return str(setting.value) if isinstance(setting, Guess) else setting
