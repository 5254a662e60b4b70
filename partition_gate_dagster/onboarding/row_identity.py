"""Guesses a feed's `key` and, for a table that a loader updates in place, the settings that go with it."""

from collections.abc import Collection, Sequence

from partition_gate_dagster.onboarding.columns import Guess, TableColumn
from partition_gate_dagster.onboarding.landed_rows import LandedRows
from partition_gate_dagster.onboarding.loaders import Loader, find

# These are made up anew each time that a row is loaded, so they cannot show that it was loaded twice.
_MADE_UP = {"_dlt_id", "_airbyte_raw_id", "_airbyte_ab_id"}


def guess_key(declared: list[str]) -> Guess:
    """`declared` are the columns of a unique index."""
    if declared and not _MADE_UP.intersection(declared):
        return Guess(declared, "a unique index")
    return Guess([], "none found; list the columns that identify a row")


def key_by_name(
    loader: Loader, table: str, columns: Sequence[TableColumn], tenant: str, rows: LandedRows
) -> Guess | None:
    """Airbyte and dlt create no unique index. Return None if the likeliest key repeats, as in a log of changes."""
    noun = table.lower().rpartition("_")[2]
    names = ["id", "_id", "uuid", *(f"{stem}_id" for stem in (table.lower().removesuffix("s"), noun.removesuffix("s")))]
    named = next((column for name in names if (column := find(columns, name))), None)
    if named is None:
        return Guess([], "none found; list the columns that identify a row, and add `key_scope: feed`")
    version = find(columns, loader.version or "")
    key = [named.name, *([version.name] if version else [])]
    # Each tenant may number its rows from 1.
    per_tenant = [[tenant, *key]] if tenant != named.name and any(one.name == tenant for one in columns) else []
    unique = next((candidate for candidate in (key, *per_tenant) if not rows.repeats(candidate)), None)
    return Guess(unique, "named like a key, and no two rows were seen to share it") if unique else None


def guess_for_loader(
    loader: Loader, columns: Sequence[TableColumn], key: Guess | None, lacks: Collection[str]
) -> dict[str, Guess]:
    """`lacks` names the settings that the warehouse refuses."""
    if key is None:
        why = f"ids repeat, so {loader.name} seems to append each change. Gate a view of each row's newest version"
        return {"key": Guess([], why)}
    settings = {"key": key}
    if key.value and "key_scope" not in lacks:
        settings["key_scope"] = Guess("feed", f"{loader.name} can update a row, and so move it to another date")
    if deleted := loader.deleted(columns):
        settings["deleted"] = deleted
    settings["max_removed"] = Guess("10%", "a partition that loses more of its published rows is held")
    return settings
