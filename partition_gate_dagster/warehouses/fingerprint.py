"""A row's hash, as the census model has it."""

from collections.abc import Callable, Sequence
from functools import cache

from jinja2 import Template

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.dbt_package import SHIPPED
from partition_gate_dagster.templates import Sql


def row_hash(columns: Sequence[Column], adapter: str = "postgres") -> Sql:
    """Return it in the SQL of that dbt adapter, which by default is the ledger's."""
    return Sql(_macro(adapter)(columns).strip())


@cache
def _macro(adapter: str) -> Callable[[Sequence[Column]], str]:
    macros = vars(Template((SHIPPED / "macros" / "census" / f"{adapter}.sql").read_text()).module)
    macro: Callable[[Sequence[Column]], str] = macros[f"{adapter}__partition_gate_row_hash"]
    return macro
