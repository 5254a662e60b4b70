"""A row's hash, as the census model has it."""

from collections.abc import Callable, Sequence
from functools import cache

from jinja2 import Template

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.dbt_package import SHIPPED
from partition_gate_dagster.templates import Sql


def row_hash(columns: Sequence[Column]) -> Sql:
    return Sql(_macro()(columns).strip())


@cache
def _macro() -> Callable[[Sequence[Column]], str]:
    macros = vars(Template((SHIPPED / "macros" / "census" / "postgres.sql").read_text()).module)
    macro: Callable[[Sequence[Column]], str] = macros["postgres__row_hash"]
    return macro
