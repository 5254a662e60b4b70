"""One batch's share of one partition: the unit that is judged, published and removed."""

from collections.abc import Collection
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.templates import Sql, render

# Gives the rows of a query in the form that `BatchPartition.of` reads.
WITH_DATE_AS_TEXT = "select *, business_date::text as business_date from ({{ rows }}) as partitions"


class BatchPartition(NamedTuple):
    batch_id: str
    # Broken rows lack these. The date is text, because a warehouse holds dates that Python cannot.
    tenant_id: str | None
    business_date: str | None

    @classmethod
    def of(cls, row: Row) -> "BatchPartition":
        return cls(row["batch_id"], row["tenant_id"], row["business_date"])

    @property
    def place(self) -> tuple[str | None, str | None]:
        """The tenant and the date, which several batches may declare."""
        return self.tenant_id, self.business_date


def as_table(partitions: Collection[BatchPartition]) -> Sql:
    """Return the partitions as a relation of the ledger's session, named `listed`."""
    batches, tenants, dates = zip(*partitions, strict=True) if partitions else ((), (), ())
    return render(
        "unnest({{ batches }}::text[], {{ tenants }}::text[], {{ dates }}::date[])"
        " as listed (batch_id, tenant_id, business_date)",
        batches=batches,
        tenants=tenants,
        dates=dates,
    )
