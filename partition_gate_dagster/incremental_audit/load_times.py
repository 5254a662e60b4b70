"""Whether a column tells when its row was loaded. Declarations are weighed with names, as neither is proof."""

import re
from typing import Literal

from partition_gate_dagster.incremental_audit.project_files import LOAD_WORDS
from partition_gate_dagster.incremental_audit.value_origins import Term

# `unsure`: it may be a load time, but nothing shows that it is.
Role = Literal["load_time", "publication", "unsure", "not_load_time", "published"]

# Loaders add these to every table, so they need no declaration.
LOADERS_OWN = ("_fivetran_synced", "_airbyte_extracted_at", "_airbyte_emitted_at", "_sdc_batched_at")
_EVENT_NAMES = re.compile(
    r"(^|_)(block|event|evt|order|trade|transaction|txn?|business|sale|purchase|payment|invoice|session"
    r"|ordered|occurred|happened|shipped|paid|sold|purchased|placed)"
    r"_?(at|on|ts|time|timestamp|datetime|date|hour|day|week|month)(_utc)?$|(^|_)block_(id|number|slot|height)$"
)
_PERIODS = re.compile(r"(^|_)(date|day|dt|ds|hour|week|month|year|period|partition|batch)(_id|_key)?$|^date_")
_OWNERS = re.compile(r"(^|_)(tenant|source|region|country)(_id|_code|_name)?$")


def role_of(columns: list[Term], written: str = "") -> Role:
    """`columns` are all that one value comes from, and `written` its name where it is used."""
    roles = {_role(column, written) for column in columns}
    if len(roles) == 1:
        return roles.pop()
    # Each branch of a union counts alone. Of columns that are mixed into one value, any may decide.
    wrong = roles & {"not_load_time", "published"}
    return min(wrong) if wrong and not any(column.altered for column in columns) else "unsure"


def names_a_partition(key: dict[str, list[Term]]) -> bool:
    periods = [name for name, terms in key.items() if _PERIODS.search(name) or any(term.truncated for term in terms)]
    return bool(periods) and all(name in periods or _OWNERS.search(name) for name in key)


def identifying(columns: list[Term]) -> set[str]:
    """Name the columns that tell one of an owner's rows from another."""
    return {column.name for column in columns if column.kind == "column" and not _OWNERS.search(column.name)}


def _role(column: Term, written: str) -> Role:
    name, source = column.name, column.table.source
    if column.table.is_published:
        return "publication" if name == "_publication_id" else "published"
    if name == source.load_time or (name in LOADERS_OWN and source.identifier):
        return "load_time"
    if LOAD_WORDS.search(name) or column.table.is_stamped:
        return "unsure"
    is_an_event = name == source.event_time or any(_EVENT_NAMES.search(one) for one in (name, written))
    return "not_load_time" if source.load_time or is_an_event else "unsure"
