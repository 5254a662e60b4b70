"""One incremental build of a model: its SQL, its filters, and how dbt writes its rows."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from partition_gate_dagster.incremental_audit.filters import Filter, alternatives
from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.jinja_stubs import GIVEN, OPAQUE
from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.project_files import Model
from partition_gate_dagster.incremental_audit.relations import Relations
from partition_gate_dagster.incremental_audit.rendering import Rendering
from partition_gate_dagster.incremental_audit.sql_tree import Node, deciding_conditions
from partition_gate_dagster.incremental_audit.value_origins import Term

BY_KEY = (None, "append", "merge", "delete+insert")
# Elsewhere, dbt merges by the `unique_key` unless it is told otherwise.
_DEFAULT_STRATEGY = {"trino": "append", "spark": "default", "athena": "default"}


@dataclass(frozen=True)
class Condition:
    """Something that a row must meet, or find a partner that meets it, to come out of the model."""

    node: Node
    on_main_table: bool
    in_full_build: bool
    alternatives: list[list[Filter]]


class Build:
    def __init__(self, relations: Relations, model: Model, rendering: Rendering) -> None:
        self.relations, self.lineage, self.config = relations, Lineage(relations), rendering.config
        self.query, self.full_sql = relations.parse(rendering.incremental), rendering.full
        self.depends_on_the_run = relations.files.depends_on_the_run(model)
        self.strategy = self.config.get("incremental_strategy") or _DEFAULT_STRATEGY.get(relations.dialects[0])
        self.predicates = _listed(self.config.get("incremental_predicates") or self.config.get("predicates"))
        self.only_appends = self.strategy == "append" or not self.config.get("unique_key")
        self.hooks = [name for name in self.config if name.startswith(("pre_hook", "post_hook"))]
        written = [self.strategy, self.predicates, self.config.get("unique_key"), self.hooks]
        self.has_unknown_settings = bool(re.search(f"{OPAQUE}|{GIVEN}", str(written)))
        full = self.query
        # Some models are written so that they cannot be rebuilt.
        with suppress(NotProven):
            full = relations.parse(rendering.full)
        in_full = [_place(node) for node, _ in deciding_conditions(full)]
        self.conditions = [
            Condition(node, on_main_table, _place(node) in in_full, alternatives(self.lineage, node))
            for node, on_main_table in deciding_conditions(self.query)
        ]
        self.filtering = [condition for condition in self.conditions if condition.alternatives]
        self.filters = [one for condition in self.filtering for side in condition.alternatives for one in side]

    @cached_property
    def key(self) -> dict[str, list[Term]]:
        return self.outputs(self.config.get("unique_key"))

    def outputs(self, stated: object) -> dict[str, list[Term]]:
        """Follow the columns that a setting names."""
        names = (name.strip(' "`').lower() for text in _listed(stated) for name in text.split(","))
        return {name: self.lineage.output(self.query, name)[0] for name in names}

    def own_watermark(self, found: Filter) -> Term | None:
        """Return a watermark with what the model did to it before it stored it, if it is of the filtered column."""
        mark, stored = found.bounds[0], self.lineage.output(self.query, found.bounds[0].name)[0]
        is_own = mark.kind == "watermark" and {term.origin for term in stored} == {
            term.origin for term in found.columns
        }
        if not is_own or not found.is_exact or any(term.altered for term in stored):
            return None
        return replace(mark, shift=mark.shift + stored[0].shift, truncated=max(mark.truncated, stored[0].truncated))

    def deletes(self, hooks: list[str]) -> bool:
        return bool(re.search(r"(?i)\b(delete|truncate)\b|delete_", self.relations.files.with_macros(" ".join(hooks))))


def _listed(stated: object) -> list[str]:
    return [
        str(one) for one in (stated if isinstance(stated, list | tuple) else [stated]) if str(one) not in ("", "None")
    ]


def _place(condition: Node) -> tuple[str, Node]:
    """Identify a condition across the two builds."""
    return cte.alias if (cte := condition.find_ancestor(exp.CTE)) else "", condition
