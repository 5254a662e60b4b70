"""What `init --table` learns from a table's rows. These queries run on every warehouse."""

from collections.abc import Sequence

from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.templates import Sql, render
from partition_gate_dagster.warehouses.open_tables import warehouse_of

_SAMPLE_ROWS = 1_000_000


class LandedRows:
    def __init__(self, db: Database, relation: Sql) -> None:
        self._db, self.relation = db, relation

    def distinct_values(self, columns: Sequence[str]) -> dict[str, int]:
        """Count each column's values in a sample. There are no counts if the table cannot be read."""
        return (self._sample("onboarding/count_distinct.sql", columns) if columns else None) or {}

    def repeats(self, columns: Sequence[str]) -> bool:
        """Say whether two rows of a sample are seen to agree in all these columns."""
        found = self._sample("onboarding/count_repeats.sql", columns)
        return bool(found and found["repeats"])

    def tenants(self, tenant: Sql, business_date: Sql, deleted: Sql, most: int) -> list[Row]:
        """List each tenant with its `first_date`, `last_date` and `days_with_rows`, and the warehouse's `today`."""
        values = {"relation": self.relation, "tenant": tenant, "business_date": business_date, "deleted": deleted}
        with self._db.transaction():
            self._db.execute("ledger/measuring_settings.sql", timezone="UTC")
            return warehouse_of(self._db).rows(render("onboarding/list_tenants.sql", most_tenants=most, **values))

    def _sample(self, name: str, columns: Sequence[str]) -> Row | None:
        query = render(name, relation=self.relation, columns=columns, most_rows=_SAMPLE_ROWS)
        try:
            with self._db.transaction():
                # The result only informs a guess, so a slow PostgreSQL view is not waited for.
                self._db.execute("set local statement_timeout = '20s'")
                return warehouse_of(self._db).rows(query)[0]
        except WarehouseError:
            return None
