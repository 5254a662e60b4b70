"""Guesses a feed's settings from its table's columns."""

import re
from collections.abc import Mapping, Sequence

from partition_gate_dagster.onboarding.columns import Guess, TableColumn
from partition_gate_dagster.onboarding.inspector import Inspector
from partition_gate_dagster.onboarding.loaders import loader_of

_TENANTS = (
    "tenant organization organisation org company merchant store shop site partner vendor supplier workspace branch "
    "station entity seller carrier provider location facility plant warehouse office clinic hospital school hotel "
    "property customer client account"
)
# These mostly group tenants, so they count only where nothing else does.
_TENANT_GROUPS = "region country brand market"
_DATES = (
    "business event transaction txn report sale sales order ordered sold trade activity posting partition occurred "
    "created"
)
_LOADS = "load loaded ingest ingested ingestion insert inserted synced landed received import imported extracted etl"
_BATCHES = "batch load delivery file run job"


def known_load_time(columns: Sequence[TableColumn], inspector: Inspector) -> Guess | None:
    """Return the load time only if a loader's own column gives it, or a column's name says so."""
    if (loader := loader_of(columns)) and (time := loader.load_time(columns, inspector)):
        return time
    named = _named(_of_type(columns, "timestamp"), _LOADS)
    return Guess(named.quoted, "named like a load time") if named else None


def guess_load_time(columns: Sequence[TableColumn]) -> Guess | None:
    """Choose among the timestamps when no load time is known."""
    if not (times := _of_type(columns, "timestamp")):
        return None
    return Guess(
        (_named(times, "updated modified created") or times[-1]).quoted,
        "a timestamp; check that it is set when the row is loaded",
    )


def tenant_candidates(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """List the columns that are named like a tenant, the likeliest name first."""
    for words in (_TENANTS, _TENANT_GROUPS):
        found = [named for word in words.split() if (named := _named(_labels(columns), word, only_ids=True))]
        if found:
            return list(dict.fromkeys(found))
    return []


def guess_tenant(candidates: Sequence[TableColumn], distinct: Mapping[str, int]) -> Guess:
    """Choose the candidate with the fewest values: a table has fewer stores than customers."""
    if not candidates:
        return Guess("'all'", "no column is named like a tenant. If the rows have several, name their column")
    tenant = _named(candidates, "tenant") or min(candidates, key=lambda column: distinct.get(column.name, 0))
    counts = ", ".join(f"{name} {count:,}" for name, count in distinct.items() if count)
    return Guess(tenant.name, "named like a tenant" + (f". Distinct values: {counts}" if counts else ""))


def guess_settings(columns: Sequence[TableColumn], loaded_at: Guess, inspector: Inspector) -> dict[str, Guess]:
    batch = _named([*_labels(columns), *_of_type(columns, "date")], _BATCHES, only_ids=True)
    return {
        "business_date": _business_date([column for column in columns if column is not batch], loaded_at, inspector),
        "timezone": Guess("UTC", "where days begin, and the zone of times that name none"),
        "batch": Guess(batch.name, "named like a batch")
        if batch
        else Guess(None, "no column is named like a batch, so each date is one"),
    }


def _business_date(columns: Sequence[TableColumn], loaded_at: Guess, inspector: Inspector) -> Guess:
    cast = inspector.cast
    dates = _of_type(columns, "date")
    if dates := [column for column in dates if not _named([column], _LOADS)]:
        return Guess((_named(dates, _DATES) or dates[0]).name, "a date" + f", one of {len(dates)}" * (len(dates) > 1))
    if times := [column for column in _of_type(columns, "timestamp") if column.quoted != loaded_at.value]:
        return Guess(cast((_named(times, _DATES) or times[0]).quoted, "date"), "the date of this timestamp")
    if named := _named(columns, "date day dt ds"):
        return Guess(cast(cast(named.quoted, "text"), "date"), "named like a date")
    return Guess(cast(str(loaded_at.value), "date"), "nothing else gives a date, so the day of loading")


def _labels(columns: Sequence[TableColumn]) -> list[TableColumn]:
    return [column for column in columns if re.match("text|(var)?char|smallint|integer|bigint|uuid", column.type)]


def _of_type(columns: Sequence[TableColumn], prefix: str) -> list[TableColumn]:
    return [column for column in columns if column.type.startswith(prefix)]


def _named(columns: Sequence[TableColumn], words: str, *, only_ids: bool = False) -> TableColumn | None:
    """Return the column whose name has the earliest of the words. With `only_ids`, `store_id` but not `store_size`."""
    for word in words.split():
        for endings in (["id"], ["code", "key", "no", "number", "name", "uuid", word]) if only_ids else ([],):
            for column in columns:
                parts = [part.lower() for part in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)]
                if word in parts and (not endings or parts[-1] in endings):
                    return column
    return None
