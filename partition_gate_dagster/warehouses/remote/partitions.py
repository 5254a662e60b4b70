"""Conditions on rows by their batch, tenant and date, written so that the warehouse can skip the other files."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.columns import GATE_COLUMNS
from partition_gate_dagster.warehouses.controls import is_canonical
from partition_gate_dagster.warehouses.remote.engine import Engine


class Placing(NamedTuple):
    """The expressions that give a row's batch, tenant and date."""

    batch: Sql
    tenant: Sql
    business_date: Sql
    # One text for the three, equal to `key_of` the row's partition.
    key: Sql


def placing_by(engine: Engine, batch: Sql, tenant: Sql, business_date: Sql) -> Placing:
    key = engine.render("partition_key.sql", batch=batch, tenant=tenant, business_date=business_date)
    return Placing(batch, tenant, business_date, key)


def published_key(engine: Engine) -> Sql:
    return placing_by(engine, *map(Sql, GATE_COLUMNS[:3])).key


def key_of(partition: BatchPartition) -> str:
    batch_id, tenant_id, business_date = partition
    return f"{business_date or ''}|{len(batch_id)}|{batch_id}" + ("" if tenant_id is None else f"|{tenant_id}")


def among_batches(engine: Engine, batch: Sql, type_name: str, batch_ids: Collection[str]) -> Sql:
    """The ids are compared in the batch's own type where they allow it, and otherwise as text."""
    if not batch_ids:
        return Sql("false")
    if all(is_canonical(batch_id, type_name) for batch_id in batch_ids):
        return Sql(f"{batch} in ({', '.join(f'{type_name} {engine.literal(one)}' for one in sorted(batch_ids))})")
    return Sql(f"cast({batch} as {engine.own_type('text')}) in ({engine.literal(set(batch_ids))})")


def published_around(engine: Engine, partitions: Collection[BatchPartition]) -> Sql:
    """Return the condition that a published row is of one of those batches, on one of those dates."""
    dates = {partition.business_date for partition in partitions}
    return engine.render(
        "published_around.sql",
        batch_ids={partition.batch_id for partition in partitions},
        dates={date.fromisoformat(day) for day in dates if day is not None},
        undated=None in dates,
    )
