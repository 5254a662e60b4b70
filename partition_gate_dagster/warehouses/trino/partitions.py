"""Conditions on rows by their batch, tenant and date, written so that Iceberg can skip the other files."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.controls import is_canonical
from partition_gate_dagster.warehouses.trino.sql_text import literal, render


class Placing(NamedTuple):
    """What gives a row's batch, tenant and date."""

    batch: Sql
    tenant: Sql
    business_date: Sql

    @property
    def key(self) -> Sql:
        """One text for the three, as `key_of` has it."""
        return render("partition_key", **self._asdict())

    def is_among(self, keys: Sql) -> Sql:
        """`keys` is a list from `Scratch`, whose lines begin with a partition's key."""
        return Sql(f"{self.key} in (select line[1] from {keys})")


PUBLISHED = Placing(Sql("_gate_batch_id"), Sql("_gate_tenant_id"), Sql("_gate_business_date"))


def key_of(partition: BatchPartition) -> str:
    batch_id, tenant_id, business_date = partition
    return f"{business_date or ''}|{len(batch_id)}|{batch_id}" + ("" if tenant_id is None else f"|{tenant_id}")


def among_batches(batch: Sql, type_name: str, batch_ids: Collection[str]) -> Sql:
    if not batch_ids:
        return Sql("false")
    if all(is_canonical(batch_id, type_name) for batch_id in batch_ids):
        return Sql(f"{batch} in ({', '.join(f'{type_name} {literal(one)}' for one in sorted(batch_ids))})")
    return render("cast({{ batch }} as varchar) in ({{ batch_ids }})", batch=batch, batch_ids=set(batch_ids))


def published_around(partitions: Collection[BatchPartition]) -> Sql:
    """Return the condition that a published row is of one of those batches, on one of those dates."""
    dates = {partition.business_date for partition in partitions}
    return render(
        "published_around",
        batch_ids={partition.batch_id for partition in partitions},
        dates={date.fromisoformat(day) for day in dates if day is not None},
        undated=None in dates,
    )
