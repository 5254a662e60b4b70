"""A row's hash, as the census model has it."""

from collections.abc import Callable, Sequence
from functools import cache

from jinja2 import Template

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.column_types import still_fits
from partition_gate_dagster.project.dbt_package import SHIPPED
from partition_gate_dagster.templates import Sql, identifier, render


def row_hash(columns: Sequence[Column], adapter: str = "postgres") -> Sql:
    """Return it in the SQL of that dbt adapter, which by default is the ledger's."""
    hashed = Sql(_macro(adapter)(columns).strip())
    # Text and times hash alike whatever their length or precision, and so do Trino's integers.
    widened = [column for column in columns if column.widened_to and adapter == "postgres"]
    narrowed = [(one, Sql(fits)) for one in widened if (fits := still_fits(identifier(one.name), one.plain_type))]
    return render("warehouses/hash_before_widening.sql", row_hash=hashed, narrowed=narrowed) if narrowed else hashed


@cache
def _macro(adapter: str) -> Callable[[Sequence[Column]], str]:
    macros = vars(Template((SHIPPED / "macros" / "census" / f"{adapter}.sql").read_text()).module)
    macro: Callable[[Sequence[Column]], str] = macros[f"{adapter}__partition_gate_row_hash"]
    return macro
