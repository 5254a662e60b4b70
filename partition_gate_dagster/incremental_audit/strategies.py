"""What dbt replaces when it writes the selected rows, and whether the filter has selected all of that again."""

import re
from typing import Any

from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.queries import Node
from partition_gate_dagster.incremental_audit.terms import Term, truncated
from partition_gate_dagster.incremental_audit.verdicts import Judgement, unknown

_BY_KEY = (None, "merge", "append", "delete+insert")
_PERIOD = re.compile(r"(^|_)(date|day|dt|ds|hour|week|month|year|period|partition|batch)(_id|_key)?$|^date_")
_OWNER = re.compile(r"(^|_)(tenant|source|region|country)(_id|_code|_name)?$")
_SELECT_WHOLE = "Select all the rows of each one that has a newly loaded row: `where day in (select day from ...)`."


class Strategy:
    def __init__(self, config: dict[str, Any]) -> None:
        self._config, self.name = config, config.get("incremental_strategy")
        self.unique_key = _names(config.get("unique_key"))

    def objection(self, lineage: Lineage, full: Node, whole: tuple[Node, ...]) -> Judgement | None:
        """`whole` are the expressions on which the selected rows are all that there are."""
        selected = [lineage.terms(node) for node in whole]
        if self.name in _BY_KEY:
            key = {name: lineage.output(full, name) for name in self.unique_key}
            if self.name == "append" or not names_a_partition(key) or _within(selected, list(key.values())):
                return None
            return unknown(
                f"Its `unique_key` ({', '.join(key)}) looks like a partition. If that has several rows, a late one "
                "replaces or is mistaken for the earlier ones.",
                _SELECT_WHOLE,
            )
        partition = self._partition(lineage, full)
        # With fixed `partitions`, dbt replaces those, whatever was selected.
        if _within(selected, partition) and not self._config.get("partitions"):
            return None
        terms = [term for terms in partition for term in terms]
        by_event = terms and all(term.table and not term.table.is_load_time(term.name) for term in terms)
        if by_event and not _within(selected, partition):
            reason = "It overwrites each partition that gets a newly loaded row with those rows alone."
            return Judgement("unsafe", reason, _SELECT_WHOLE)
        return unknown(f"The strategy `{self.name}` may replace a whole partition with its newly loaded rows alone.")

    def _partition(self, lineage: Lineage, full: Node) -> list[list[Term]]:
        stated = self._config.get("partition_by") if self.name == "insert_overwrite" else None
        if not isinstance(stated, dict):
            return [lineage.output(full, name) for name in _names(stated)]
        terms = lineage.output(full, str(stated.get("field")).lower())
        unit = str(stated.get("granularity", "day"))
        is_a_date = (str(stated.get("data_type", "date")).lower(), unit.lower()) == ("date", "day")
        return [] if "range" in stated else [terms if is_a_date else truncated(terms, unit)]


def _names(stated: object) -> list[str]:
    names = stated if isinstance(stated, list | tuple) else str(stated or "").split(",")
    return [str(name).strip(' "`').lower() for name in names if name]


def names_a_partition(key: dict[str, list[Term]]) -> bool:
    periods = [name for name, terms in key.items() if _PERIOD.search(name) or any(t.truncated for t in terms)]
    return bool(periods) and all(name in periods or _OWNER.search(name) for name in key)


def _within(selected: list[list[Term]], replaced: list[list[Term]]) -> bool:
    return bool(selected) and all(terms in replaced for terms in selected)
