"""The statements that change a published table's columns, and keep the views and policies that read them.

PostgreSQL will not change the type of a column that a view or a policy reads. Those are dropped, and made again from
their own definitions, with their owners, grants and comments.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import identifier
from partition_gate_dagster.warehouses.columns import ColumnChanges

_QUOTED_OR_SPACE = re.compile(r"""((?:'[^']*')+|(?:"[^"]*")+)|\s+""")


@dataclass(frozen=True)
class _Dependent:
    label: str
    owner: str
    # Whether the gate's role may drop it and make it again.
    is_ours: bool
    is_current_view: bool
    drop: str
    create: list[str]


class _Dependents:
    """What reads some columns of the published table."""

    def __init__(self, db: Database, feed: Feed, columns: Collection[str]) -> None:
        self.remade: list[_Dependent] = []
        self.others: list[str] = []
        if not columns:
            return
        published = feed.published
        values = {"table": published.relation.text, "current": published.beside("_current").text, "columns": columns}
        # With nothing else on the search path, PostgreSQL prints every name with its schema.
        with db.transaction("begin; set local search_path = pg_catalog"):
            for query in ("warehouses/postgres/dependent_views.sql", "warehouses/postgres/dependent_policies.sql"):
                self.remade += [_Dependent(**row) for row in db.rows(query, **values)]
            self.others = db.column("warehouses/postgres/other_dependents.sql", **values)

    @property
    def drops(self) -> list[str]:
        return [one.drop for one in reversed(self.remade)]

    def around(self, alterations: list[str], *, keep_current_view: bool = True) -> list[str]:
        kept = [one for one in self.remade if keep_current_view or not one.is_current_view]
        return [*self.drops, *alterations, *(statement for one in kept for statement in one.create)]


def statements_to_follow(db: Database, feed: Feed, changes: ColumnChanges) -> list[str]:
    """`_current` names every column, so where one is gone it is left for `keep_views` to make again."""
    alter = f"alter table {feed.published.label}"
    # All in one statement, so that the table is rewritten once.
    actions = [
        *(f"drop column {identifier(column.name)}" for column in changes.dropped),
        *(f"alter column {identifier(name)} type {type_name}" for name, type_name in changes.widened),
        *(f"add column {identifier(name)} {type_name}" for name, type_name in changes.added),
    ]
    if not actions:
        return []
    dependents = _Dependents(db, feed, _retyped_or_gone(changes))
    return dependents.around([f"{alter} {', '.join(actions)}"], keep_current_view=not _gone(changes))


def obstacles(db: Database, feed: Feed, changes: ColumnChanges) -> list[str]:
    """Say why the gate cannot make changes that would lose nothing, and how a person can."""
    table, gone = feed.published.label, _gone(changes)
    if gone:
        dependents = _Dependents(db, feed, gone)
        if dependents.others or not all(one.is_current_view for one in dependents.remade):
            return [f"{feed.landing.label} no longer has {', '.join(gone)}. {_how_to_drop(feed, gone, dependents)}"]
    dependents = _Dependents(db, feed, names := _retyped_or_gone(changes))
    causes = [f"{one.label} belongs to role {one.owner}" for one in dependents.remade if not one.is_ours]
    causes += [f"{label} depends on it" for label in dependents.others]
    if not causes:
        return []
    script = _how_to_run(statements_to_follow(db, feed, changes), dependents)
    return [
        f"The gate cannot change the type of {', '.join(names)} in {table}: {'; '.join(causes)}. To do so, {script}"
    ]


def how_to_match(db: Database, feed: Feed, column: Column, changes: ColumnChanges) -> str:
    """Give the statements for a change that may lose published values, which only a person may decide on."""
    published, name = feed.published, identifier(column.name)
    dependents = _Dependents(db, feed, [column.name])
    if new_type := dict(changes.added).get(column.name):
        convert = f"alter table {published.label} alter column {name} type {new_type} using {name}::{new_type}"
        script = _how_to_run(dependents.around([convert]), dependents)
        return f"Restore it. Or, to convert the published values, which may change them, {script}"
    advice = "Restore it. "
    was_there = {one.name for one in changes.dropped}
    for new_name in [
        new for new, type_name in changes.added if type_name == column.plain_type and new not in was_there
    ]:
        renamed = [f"alter table {published.label} rename column {name} to {identifier(new_name)}"]
        if any(one.is_current_view for one in dependents.remade):
            renamed.append(f"alter view {published.beside('_current')} rename column {name} to {identifier(new_name)}")
        advice += f"If it was renamed to {new_name}, run {as_script(renamed)}. "
    return advice + _how_to_drop(feed, [column.name], dependents)


def as_script(statements: Sequence[str]) -> str:
    """Put the statements on one line, in one transaction, as a message shows them."""
    script = "; ".join(["begin", *statements, "commit;"])
    return f"`{_QUOTED_OR_SPACE.sub(lambda found: _on_one_line(found[1] or ' '), script)}`"


def _on_one_line(quoted: str) -> str:
    if quoted.isprintable():
        return quoted
    return "U&" + "".join(
        f"\\+{ord(character):06X}" if character == "\\" or not character.isprintable() else character
        for character in quoted
    )


def _how_to_drop(feed: Feed, names: list[str], dependents: _Dependents) -> str:
    drop = f"alter table {feed.published.label} " + ", ".join(f"drop column {identifier(name)}" for name in names)
    lost = [one.label for one in dependents.remade if not one.is_current_view]
    rebuild = f" Then make {', '.join(lost)} again without it." if lost else ""
    return f"To drop it from the published table, {_how_to_run([*dependents.drops, drop], dependents)}{rebuild}"


def _how_to_run(statements: list[str], dependents: _Dependents) -> str:
    first = f"drop {' and '.join(dependents.others)} for now, and " if dependents.others else ""
    role = "" if all(one.is_ours for one in dependents.remade) else " as a role that owns all that it names"
    return f"{first}run {as_script(statements)}{role}."


def _gone(changes: ColumnChanges) -> list[str]:
    return [column.name for column in changes.dropped if column.name not in dict(changes.added)]


def _retyped_or_gone(changes: ColumnChanges) -> list[str]:
    return [*(column.name for column in changes.dropped), *dict(changes.widened)]
