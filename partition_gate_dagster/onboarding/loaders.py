"""The columns that Fivetran, Airbyte, dlt and Debezium add to the tables that they load."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from partition_gate_dagster.onboarding.columns import Guess, TableColumn
from partition_gate_dagster.onboarding.inspector import Inspector


@dataclass(frozen=True)
class Loader:
    name: str
    # Its own columns begin with one of these. None of them is a tenant, a business date or a batch.
    prefixes: tuple[str, ...]
    # The columns that can give the load time, best first. Where one is a number, this many units make a second.
    times: dict[str, int]
    # The columns that can mark a deleted row, best first, each with what follows it to make a condition.
    deletions: dict[str, str] = field(default_factory=dict)
    # In a table that keeps every version of a row, this column tells the versions apart.
    version: str | None = None

    def owns(self, column: str) -> bool:
        return column.lower().startswith(self.prefixes)

    def load_time(self, columns: Sequence[TableColumn], inspector: Inspector) -> Guess | None:
        for name, units_per_second in self.times.items():
            if column := find(columns, name):
                is_time = column.type.startswith("timestamp")
                time = column.quoted if is_time else inspector.time_from_epoch(column.quoted, units_per_second)
                return Guess(time, f"when {self.name} last loaded the row")
        return None

    def deleted(self, columns: Sequence[TableColumn]) -> Guess | None:
        for name, condition in self.deletions.items():
            if column := find(columns, name):
                return Guess(column.quoted + condition, f"how {self.name} marks a row that the source has deleted")
        return None


_LOADERS = (
    Loader("Fivetran", ("_fivetran_",), {"_fivetran_synced": 1}, {"_fivetran_deleted": ""}, "_fivetran_start"),
    Loader(
        "Airbyte",
        ("_airbyte_", "_ab_"),
        {"_airbyte_extracted_at": 1000, "_airbyte_emitted_at": 1000},
        {"_ab_cdc_deleted_at": " is not null"},
    ),
    # A load's id is the time at which it began. dlt removes a deleted row, so no column marks one.
    Loader("dlt", ("_dlt_",), {"_dlt_load_id": 1}, version="_dlt_valid_from"),
    # These are the fields of its ExtractNewRecordState transformation, with the default prefix.
    Loader(
        "Debezium",
        ("__",),
        {"__ts_ms": 1000, "__source_ts_ms": 1000, "__ts_us": 10**6, "__source_ts_us": 10**6, "__source_ts_ns": 10**9},
        {"__deleted": "", "__op": " = 'd'"},
    ),
)


def loader_of(columns: Sequence[TableColumn]) -> Loader | None:
    return next((one for one in _LOADERS if any(find(columns, name) for name in (*one.times, *one.deletions))), None)


def find(columns: Sequence[TableColumn], name: str) -> TableColumn | None:
    return next((column for column in columns if column.name.lower() == name), None)
