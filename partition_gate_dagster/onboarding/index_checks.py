"""Whether PostgreSQL can read one batch, and find the corrected ones, without reading the whole landing table."""

import re
from collections.abc import Iterator

from partition_gate_dagster.ledger.catalog import has_index, kind_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.onboarding.templates import as_yaml
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import identifier
from partition_gate_dagster.warehouses.postgres.inputs import Landing

# Below this a scan takes well under a second, so it is not worth changing the table's columns to avoid one.
MOST_ROWS_TO_SCAN = 1_000_000
_SOME_BATCH = {"date": "2000-01-01", "uuid": "00000000-0000-0000-0000-000000000000"}


def check_indexes(db: Database, feed: Feed, landing: Landing) -> Iterator[Check]:
    """One index, on the batch and then the load time, serves both purposes."""
    label, batch, loaded_at = feed.landing.label, landing.batch.column, landing.loaded_at_column
    kind = kind_of(db, landing.relation)
    create = None
    if batch and kind not in ("v", "f"):
        listed = ", ".join(identifier(column) for column in (batch, loaded_at) if column)
        create = f"create index{'' if kind == 'p' else ' concurrently'} on {label} ({listed});"

    if has_index(db, landing.relation, [batch]) if batch and kind == "r" else _plan_uses_index(db, feed, landing):
        yield Check("batch index", "ok", "One batch can be read without the others.")
    else:
        fix = create or (kind == "r" and _index_on_date(feed, landing)) or _advice(feed, landing)
        yield Check("batch index", "warn", f"Judging one batch reads all of {label}.", fix)
        if create and loaded_at:
            return

    scans = f"To find corrected batches, each `run` without --batch reads all of {label}"
    if has_index(db, landing.relation, [batch, loaded_at]):
        yield Check("load index", "ok", "Corrected batches can be found without reading the others.")
    elif create and loaded_at:
        yield Check("load index", "warn", f"{scans}.", create)
    elif (rows := _estimated_rows(db, landing)) > MOST_ROWS_TO_SCAN:
        yield Check("load index", "warn", f"{scans}, about {rows:,} rows.", _advice(feed, landing))
    else:
        yield Check("load index", "ok", f"{scans}, which is still small.")


def _plan_uses_index(db: Database, feed: Feed, landing: Landing) -> bool:
    with db.snapshot([landing.relation], feed.settings.timezone):
        scope = landing.batch.among([_SOME_BATCH.get(landing.batch.type, "1")])
        plan = "".join(db.column("onboarding/explain_batch.sql", relation=landing.relation, scope=scope))
    return "Index Cond" in plan or "One-Time Filter" in plan


def _estimated_rows(db: Database, landing: Landing) -> int:
    [plan] = db.value("explain (format json) select from {{ relation }}", relation=landing.relation)
    return int(plan["Plan"]["Plan Rows"])


def _index_on_date(feed: Feed, landing: Landing) -> str | None:
    """Give the statement where each date is a batch, and the date is cast from a timestamp, as `init` guesses it."""
    cast = re.fullmatch(r'(\w+|"[^"]+")::date', feed.settings.business_date)
    if feed.settings.batch is not None or not cast:
        return None
    create = f"create index concurrently on {feed.landing.label} "
    type_name = next((column.type for column in landing.columns if column.name == cast[1].strip('"')), "")
    if type_name.endswith("without time zone"):
        return f"{create}(({cast[0]}));"
    if type_name.endswith("with time zone"):
        local = f"({cast[1]} at time zone '{feed.settings.timezone}')::date"
        return f"{create}(({local})); and set business_date: {as_yaml(local)} in {feed.file}."
    return None


def _advice(feed: Feed, landing: Landing) -> str:
    """Say what to do when an expression or a view is in the way of `create index`."""
    batch_setting = "business_date" if feed.settings.batch is None else "batch"
    columns = {batch_setting: landing.batch.column, "loaded_at_field": landing.loaded_at_column}
    if computed := [f"`{setting}`" for setting, column in columns.items() if not column]:
        return (
            f"Store the value of {' and of '.join(computed)} in a column, such as a generated one, and name that "
            f"column in {feed.file}. Then index ({', '.join(column or name for name, column in columns.items())})."
        )
    return f"Index ({landing.batch.column}, {landing.loaded_at_column}) of the table behind it, and gate that table."
