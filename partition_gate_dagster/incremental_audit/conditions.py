"""Judges one condition of an incremental model: can a row that arrives late fail it for good?"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product

from sqlglot import exp

from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.queries import (
    Node,
    bare,
    branches,
    conditions,
    operands,
    reads_this,
    tests_for_null,
)
from partition_gate_dagster.incremental_audit.stand_ins import WHOLE_PARTITIONS, opaque_name
from partition_gate_dagster.incremental_audit.strategies import names_a_partition
from partition_gate_dagster.incremental_audit.terms import Term, named, reach, width
from partition_gate_dagster.incremental_audit.verdicts import (
    USE_CHANGED_PARTITIONS,
    USE_NEWLY_LOADED,
    Judgement,
    best,
    unknown,
    worst,
)

DATE = re.compile(r"\d{4}-\d\d-\d\d|(19|20)\d{6}$")
OFF_THE_MAIN_TABLE = unknown(
    "Its filter is on a joined table or a subquery, so a late row of its main table may be missed."
)
_FLIPPED = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "=": "="}
_NEGATED = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_OPERATORS: dict[type, str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.EQ: "="}
_NAMED_LIKE_A_LOAD_TIME = re.compile(r"(^|_)(load|sync|ingest|etl|elt|extract|insert|receiv|arriv|import|land)")
# BigQuery's time of ingestion, unless the loader names a partition itself.
_INGESTION_TIMES = ("_partitiontime", "_partitiondate")


class Conditions:
    """Judges the conditions of one model, whose full build is `full`."""

    def __init__(self, lineage: Lineage, full: Node, unique_key: list[str]) -> None:
        self._lineage, self._full, self._unique_key = lineage, full, unique_key
        # The ends of fixed windows on the load time, each as its column and its bound.
        self._starts: list[tuple[Term, Term]] = []
        self._ends: list[tuple[Term, Term]] = []

    def closed_window(self) -> Judgement | None:
        """Object if the conditions judged so far, each sound alone, leave no time between them."""
        if all(width(start, end) > 0 for start in self._starts for end in self._ends):
            return None
        return unknown("Its window on the load time may end no later than it starts, and then selects nothing.")

    def judge(self, condition: Node, *, empty_is_handled: bool = False) -> Judgement | None:
        """Return None where lateness plays no part, as in an upper bound that holds a row until its time comes."""
        if len(choices := operands(condition, exp.Or)) > 1:
            return self._either(condition, choices)
        if len(parts := operands(condition, exp.And)) > 1:
            return _worst_of(self.judge(part, empty_is_handled=empty_is_handled) for part in parts)
        condition = bare(condition)
        if isinstance(condition, exp.In) and condition.expressions:
            return _worst_of(self._comparison(condition, condition.this, "=", v, False) for v in condition.expressions)
        if isinstance(condition, exp.Anonymous) and condition.name == WHOLE_PARTITIONS:
            return self._whole_partitions(condition)
        if isinstance(condition, exp.Not) and isinstance(lookup := bare(condition.this), exp.Exists):
            return self._not_exists(condition, lookup.this)
        if isinstance(condition, exp.Not) and isinstance(among := bare(condition.this), exp.In):
            return self._not_in(condition, among.this, among.args.get("query"))
        if isinstance(condition, exp.NEQ) and isinstance(condition.expression, exp.All):
            return self._not_in(condition, condition.this, condition.expression.this)
        if (tested := _never_null(condition)) and all(term.kind == "column" for term in self._lineage.terms(tested)):
            return None
        if isinstance(condition, exp.Between):
            ends = [(">=", condition.args["low"]), ("<=", condition.args["high"])]
            return _worst_of(self._comparison(condition, condition.this, *end, empty_is_handled) for end in ends)
        negated = isinstance(condition, exp.Not)
        compared = bare(condition.this) if negated else condition
        operator = _OPERATORS.get(type(compared), "")
        if operator := (_NEGATED.get(operator, "") if negated else operator):
            return self._comparison(condition, compared.this, operator, compared.expression, empty_is_handled)
        return self._not_understood(condition)

    def _either(self, condition: Node, choices: list[Node]) -> Judgement | None:
        """One safe side of an OR is enough, since the others only let more rows in."""
        guards = [choice for choice in choices if self._tests_for_empty_model(choice)]
        judged = [
            self.judge(choice, empty_is_handled=bool(guards))
            for choice in choices
            if choice not in guards and not tests_for_null(choice)
        ]
        judgements = [judgement for judgement in judged if judgement]
        if not judgements:
            return None if judged else self._not_understood(condition)
        return best(judgements)

    def _tests_for_empty_model(self, choice: Node) -> bool:
        if tests_for_null(choice):
            return all(term.kind == "watermark" and not term.fallback for term in self._lineage.terms(choice.this))
        if isinstance(choice, exp.Not) and isinstance(exists := bare(choice.this), exp.Exists):
            return _reads_all_of_this(exists.this) and not exists.find(exp.AggFunc)
        if isinstance(choice, exp.EQ) and choice.expression.name == "0":
            return _reads_all_of_this(choice.this) and isinstance(bare(bare(choice.this).expressions[0]), exp.Count)
        return False

    def _comparison(
        self, condition: Node, left: Node, operator: str, right: Node, empty_is_handled: bool
    ) -> Judgement | None:
        columns, bounds = self._lineage.terms(left), self._lineage.terms(right)
        if {term.kind for term in columns + bounds} == {"column"}:
            return self._looked_up(condition, left, operator, right)
        if any(term.kind == "column" for term in bounds):
            columns, bounds, operator = bounds, columns, _FLIPPED[operator]
        if {term.kind for term in columns} == {"column", "clock"} and {term.kind for term in bounds} == {"constant"}:
            # An age, as in datediff(day, event_time, current_date) <= 3.
            aged = [term for term in columns if term.kind == "column"]
            wrong = operator in ("<", "<=", "=") and self._wrong_column(aged, "fixed window")
            return wrong or self._not_understood(condition)
        if any(term.kind == "opaque" for term in columns):
            name = next(term.name for term in columns if term.kind == "opaque")
            return unknown(f"It filters on `{name}`, which cannot be followed to a source.")
        if any(term.kind != "column" for term in columns if term.kind != "constant") or not columns or not bounds:
            return self._not_understood(condition)
        columns = [term for term in columns if term.kind == "column"]
        kinds = {bound.kind for bound in bounds}
        if not columns or kinds & {"column", "opaque", "stored"}:
            return self._not_understood(condition)
        if operator in ("<", "<="):
            if kinds != {"clock"} or self._wrong_column(columns, ""):
                return self._not_understood(condition)
            self._ends += product(columns, bounds)
            return None
        if "watermark" in kinds:
            return _unless_joined(self._watermark(condition, columns, operator, bounds, empty_is_handled), columns)
        if kinds == {"constant"} and (operator == "=" or not DATE.match(bounds[0].name)):
            return self._not_understood(condition)
        if wrong := self._wrong_column(columns, "fixed window"):
            return wrong
        looks_back = all(reach(column, bound, strict=operator == ">") > 0 for column in columns for bound in bounds)
        if kinds != {"clock"} or operator == "=" or not looks_back or any(t.altered for t in columns + bounds):
            return unknown(f"Whether `{self._shown(condition)}` leaves gaps depends on how and when the model is run.")
        self._starts += product(columns, bounds)
        reason = f"A fixed window on the load time, {named(columns)}. It holds while no pause outlasts the window."
        return _unless_joined(Judgement("safe", reason), columns)

    def _looked_up(self, condition: Node, left: Node, operator: str, right: Node) -> Judgement:
        """Judge a bound that a subquery takes from some other table than the model."""
        if left.find(exp.Select):
            left, operator, right = right, _FLIPPED[operator], left
        # What is altered may be the first date of the new rows, which is a sound bound.
        is_mark = right.find(exp.Select) and not any(term.altered for term in self._lineage.terms(right))
        if operator in ("<", "<=") or left.find(exp.Select) or not is_mark:
            return self._not_understood(condition)
        if wrong := self._wrong_column(self._lineage.terms(left), "watermark"):
            return replace(wrong, may_be_a_rule=True)
        return unknown(f"Its watermark is {named(self._lineage.terms(right))}, which may run ahead of the model.")

    def _watermark(
        self, condition: Node, columns: list[Term], operator: str, bounds: list[Term], empty_is_handled: bool
    ) -> Judgement:
        column, mark = columns[0], bounds[0]
        by_publication = all(t.name == "_publication_id" and t.table and t.table.kind == "published" for t in columns)
        wrong = None if by_publication else self._wrong_column(columns, "watermark")
        if wrong and wrong.verdict == "unsafe":
            return replace(wrong, in_any_branch=True)
        if len(set(bounds)) > 1 or mark.kind != "watermark" or operator == "=":
            return self._not_understood(condition)
        fix = USE_CHANGED_PARTITIONS if by_publication else USE_NEWLY_LOADED
        stored = self._lineage.output(self._full, mark.name)
        marks = [_as_stored(mark, term) for term in stored] or [mark]
        # A publication commits whole, so nothing can tie with it later.
        strict = operator == ">" and not by_publication
        faults = [] if mark.altered else _faults(column, marks[0], strict, empty_is_handled)
        if faults:
            return Judgement("unsafe", f"The watermark on {named(columns)} {'; and it '.join(faults)}.", fix)
        if wrong:
            return wrong
        if other := next(
            (t for t in stored if t.kind == "clock" or (t.kind == "column" and t.name != column.name)), None
        ):
            what = "the time at which dbt ran" if other.kind == "clock" else named([other])
            reason = f"It compares {named(columns)} with the model's newest `{mark.name}`, which is {what}"
            if len({(term.table, term.name) for term in columns}) == 1:
                return Judgement("unsafe", f"{reason}: the two clocks differ, and rows fall between them.", fix)
        if len({term.table for term in columns + stored if term.table}) > 1:
            return unknown(f"One watermark covers {named(columns + stored)}; the table that loads later may lose rows.")
        if not stored or any(term.kind != "column" or term.altered for term in stored):
            return unknown(f"The model's `{mark.name}` cannot be followed back to {named(columns)}.")
        lookback = min(reach(one, other, strict=strict) for one in columns for other in marks)
        ties = lookback == 0 and (not strict or all(term.truncated for term in columns))
        starts_early = empty_is_handled or (mark.fallback and mark.fallback.kind in ("constant", "given"))
        if any(term.altered for term in (mark, *columns)) or not (lookback > 0 or ties) or not starts_early:
            return self._not_understood(condition)
        if by_publication:
            return Judgement(
                "safe",
                f"A watermark on {named(columns)}, which rises in commit order. It does not remove withdrawn rows, "
                "as partition_gate.changed_partitions does.",
            )
        reason = f"A watermark on the load time, {named(columns)}, that allows for ties and an empty model"
        slow = ", and looks back for slow commits." if lookback else ". It does not look back for slow commits."
        return Judgement("safe", reason + slow)

    def _wrong_column(self, columns: list[Term], filter_kind: str) -> Judgement | None:
        """Object to a filter on anything but a source's load time."""
        objections = []
        for column in columns:
            table, lead = column.table, f"A {filter_kind} on {named([column])}"
            assert table is not None
            if table.kind == "published":
                reason = (
                    f"{lead}, a published table: a held batch is published later with its old times, and is skipped."
                )
                objections.append(Judgement("unsafe", reason, USE_CHANGED_PARTITIONS))
            elif table.is_load_time(column.name):
                continue
            elif column.name in _INGESTION_TIMES or (
                not table.load_time and _NAMED_LIKE_A_LOAD_TIME.search(column.name)
            ):
                reason = f"{lead}, which nothing declares to be the load time."
                objections.append(unknown(reason, "If it is, name it as the source's `loaded_at_field`."))
            else:
                load_time = f"`{table.load_time}`" if table.load_time else "no `loaded_at_field` is declared"
                reason = f"{lead}, which is not the load time ({load_time}): a row that arrives late is never read."
                objections.append(Judgement("unsafe", reason, USE_NEWLY_LOADED))
        return worst(objections) if objections else None

    def _whole_partitions(self, call: exp.Anonymous) -> Judgement:
        if all(term.table and term.table.kind == "published" for term in self._lineage.terms(call.expressions[0])):
            return Judgement("safe", "It rebuilds each partition whose publication changed.")
        return unknown("It gives partition_gate.changed_partitions something other than a published table.")

    def _not_exists(self, condition: Node, query: Node) -> Judgement:
        """Whatever else the subquery asks for only lets more rows in."""
        if not reads_this(query) or len(branches(query)) > 1 or query.find(exp.AggFunc):
            return self._not_understood(condition)
        equalities = [found for found in conditions(branches(query)[0]) if isinstance(found, exp.EQ | exp.NullSafeEQ)]
        pairs = [(found.this, found.expression) for found in equalities]
        return self._anti_join([*pairs, *((right, left) for left, right in pairs)], len(conditions(branches(query)[0])))

    def _not_in(self, condition: Node, keys: Node, query: Node | None) -> Judgement:
        if query is None or not reads_this(query) or len(branches(query)) > 1:
            return self._not_understood(condition)
        (select,) = branches(query)
        ours = keys.expressions if isinstance(keys, exp.Tuple) else [keys]
        judgement = self._anti_join(list(zip(ours, select.expressions, strict=False)), len(ours))
        guarded = [tested for found in conditions(select) if (tested := _never_null(found))]
        if judgement.verdict == "safe" and any(bare(key) not in guarded for key in select.expressions):
            return unknown(
                "It adds the keys that it lacks with NOT IN, which selects nothing once the model holds a NULL key.",
                "Write it as NOT EXISTS, or leave NULL keys out of the subquery.",
            )
        return judgement

    def _anti_join(self, pairs: list[tuple[Node, Node]], conditions_in_all: int) -> Judgement:
        """Each pair is a value of the new row, and what it must equal for the row to be skipped."""
        matched, compared = set(), {}
        for ours, theirs in pairs:
            match self._lineage.terms(theirs):
                case [held] if held.kind == "stored":
                    compared[held.name] = self._lineage.terms(ours)
                    as_stored = held == Term("stored", held.name)
                    if as_stored and self._lineage.output(self._full, held.name) == compared[held.name]:
                        matched.add(held.name)
        if self._unique_key and matched.issuperset(self._unique_key):
            return Judgement("safe", "It adds every key that it lacks, however late. It may not pick up corrections.")
        if self._unique_key and len(compared) == conditions_in_all and names_a_partition(compared):
            reason = (
                f"It skips each {' and '.join(compared)} that it already holds, so a late row of one is never read."
            )
            return Judgement("unsafe", reason, USE_NEWLY_LOADED)
        return unknown(
            "It skips rows that match the model on columns that are not its `unique_key`.",
            "If those columns identify a row, name them as the `unique_key`.",
        )

    def _not_understood(self, condition: Node) -> Judgement:
        return unknown(f"The condition `{self._shown(condition)}` is not one that the audit understands.")

    def _shown(self, condition: Node) -> str:
        text = condition.sql(self._lineage.dialects[0], comments=False, normalize_functions="lower")
        text = re.sub(r"__relation_\d+__", lambda found: self._lineage.table(exp.table_(found[0])).label, text)
        text = re.sub(r"__opaque__\((\w+)\)", lambda found: "{{ " + opaque_name(found[1]) + " }}", text)
        text = re.sub(r"__(this|given|clock)__", r"{{ \1 }}", text).replace("{{ given }}", "{{ var }}")
        return text if len(text) <= 160 else text[:157] + "..."


def _worst_of(judged: Iterable[Judgement | None]) -> Judgement | None:
    judgements = [judgement for judgement in judged if judgement]
    return worst(judgements) if judgements else None


def _unless_joined(judgement: Judgement, columns: list[Term]) -> Judgement:
    return OFF_THE_MAIN_TABLE if judgement.verdict == "safe" and any(term.joined for term in columns) else judgement


def _as_stored(mark: Term, stored: Term) -> Term:
    """Add to a watermark what the model did to the column before it stored it."""
    rounded = max(mark.truncated, stored.truncated)
    return replace(mark, shift=mark.shift + stored.shift, truncated=rounded, zones=stored.zones + mark.zones)


def _faults(column: Term, mark: Term, strict: bool, empty_is_handled: bool) -> list[str]:
    faults = []
    lookback = column.shift - mark.shift
    if lookback < 0:
        faults.append("is moved forward, past rows that are still to come")
    elif strict and not lookback:
        faults.append("is strict, so a row that ties with it and commits later is lost")
    elif strict and lookback < column.truncated:
        faults.append("is strict, and looks back less than it rounds, so the rest of its own period is lost")
    if empty_is_handled:
        return faults
    if mark.fallback is None:
        faults.append("is NULL while the model is empty, so after an empty first build nothing is ever selected")
    elif mark.fallback.kind == "clock" or _is_recent(mark.fallback.name):
        faults.append("starts from the present or later when the model is empty, so what was loaded before is lost")
    return faults


def _is_recent(constant: str) -> bool:
    today = datetime.now(UTC).date().isoformat()
    return constant == "infinity" or (bool(DATE.match(constant)) and constant[:10] >= today)


def _never_null(condition: Node) -> Node | None:
    """Return the `x` of `x is not null`."""
    negated = isinstance(condition, exp.Not)
    test = bare(condition.this) if negated else condition
    is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
    return test.this if is_null_test and negated != bool(test.args.get("negate")) else None


def _reads_all_of_this(query: Node) -> bool:
    return reads_this(query) and not any(conditions(select) for select in branches(query))
