"""`init --roster`: a seed of the table's tenants for a person to check, and the manifest that is made from it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.manifests.roster_file import as_cell, read_roster
from partition_gate_dagster.onboarding.layout import Layout
from partition_gate_dagster.onboarding.table_settings import GuessedTable
from partition_gate_dagster.onboarding.templates import file_text
from partition_gate_dagster.templates import Sql

_MOST_TENANTS = 10_000
# A tenant with no row for so long before the table's newest date is taken to have left.
_GONE_AFTER = timedelta(days=28)


@dataclass(frozen=True)
class Roster:
    files: dict[Path, str]
    seed: Path
    active: int
    gone: int
    # The first date that is owed, which is the newest that has rows.
    first_date: date
    has_history: bool
    # Finished days since then, on which nothing has landed.
    silent_days: int
    # Names that a seed cannot hold, such as an empty one.
    left_out: list[str]
    # Active tenants that have often had a day with no rows.
    irregular: list[str]


def draft_roster(table: GuessedTable, layout: Layout, feed: str) -> Roster:
    if taken := layout.buildable & {f"{feed}_roster", f"{feed}_owed"}:
        raise UsageError(
            f"The project already has a model or seed `{min(taken)}`. Give the feed another name with --feed."
        )
    rows, tenant = table.rows, table.as_sql("tenant")
    deleted = table.as_sql("deleted") if "deleted" in table.settings else Sql("false")
    tenants = rows.tenants(tenant, table.as_sql("business_date"), deleted, _MOST_TENANTS + 1)
    if len(tenants) > _MOST_TENANTS:
        raise UsageError(f"{tenant} has over {_MOST_TENANTS:,} values. Name the tenant's column with --tenant.")
    left_out = [row["tenant_id"] for row in tenants if as_cell(row["tenant_id"]) is None]
    tenants = [row for row in tenants if row["tenant_id"] not in left_out]
    if not tenants:
        raise UsageError(f"{rows.relation} has no rows yet, so there are no tenants to list. Load it first.")
    newest = max(row["last_date"] for row in tenants)
    gone = {row["tenant_id"]: row["last_date"] for row in tenants if newest - row["last_date"] > _GONE_AFTER}
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(
        [("tenant_id", "active_from", "active_to", "min_rows")]
        + [(as_cell(row["tenant_id"]), row["first_date"], gone.get(row["tenant_id"]), 1) for row in tenants]
    )
    seed = layout.seed_paths[0] / f"{feed}_roster.csv"
    # If the table has rows for today, its loader runs during the day, and today must be in the manifest.
    last_date = "today" if newest == tenants[0]["today"] else "yesterday"
    files = {
        seed: lines.getvalue(),
        seed.with_suffix(".yml"): file_text("roster.yml", feed=feed),
        layout.model_paths[0] / "partition_gate" / f"{feed}_owed.sql": file_text(
            "owed.sql", feed=feed, first_date=newest, last_date=last_date
        ),
    }
    has_history = any(row["first_date"] < newest for row in tenants)
    silent_days = max((tenants[0]["today"] - newest).days - 1, 0)
    irregular = [row["tenant_id"] for row in tenants if row["tenant_id"] not in gone and _is_irregular(row)]
    return Roster(
        files, seed, len(tenants) - len(gone), len(gone), newest, has_history, silent_days, left_out, irregular
    )


def _is_irregular(tenant: Row) -> bool:
    """More than one day in ten had no rows, as for a store that closes on Sundays."""
    days = (tenant["last_date"] - tenant["first_date"]).days + 1
    return bool(tenant["days_with_rows"] < 0.9 * days)


def roster_faults(layout: Layout) -> Iterator[str]:
    """Read the seeds that each roster manifest refers to. Give the cause for each that a run would refuse."""
    manifests = {f"{feed.settings.manifest}.sql" for feed in layout.feeds}
    for model in (path for path in layout.model_files if path.name in manifests):
        code = model.read_text(encoding="utf-8", errors="replace")
        names = re.findall(r"""\bref\(\s*["'](\w+)["']""", code) if "roster_manifest" in code else []
        for seed in (path for path in layout.seed_files if path.stem in names):
            try:
                read_roster(seed, layout.name_of(seed), {})
            except UsageError as error:
                yield str(error)
