"""Parses a project's SQL, and says which source or model each of its tables is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.jinja_stubs import THIS
from partition_gate_dagster.incremental_audit.project_files import Model, ProjectFiles, Source
from partition_gate_dagster.incremental_audit.rendering import renderings
from partition_gate_dagster.incremental_audit.sql_tree import Node, bare, branches, definition, inputs, parse
from partition_gate_dagster.incremental_audit.value_origins import Table

_qualify = partial(qualify, validate_qualify_columns=False, quote_identifiers=False)


class Relations:
    def __init__(self, files: ProjectFiles, dialects: tuple[str, ...]) -> None:
        self.files, self.dialects = files, dialects
        self.parse, self.table, self.queries = lru_cache(16)(self._parse), cache(self._table), cache(self._queries)

    def model(self, table: Node) -> Model | None:
        """Return the model that a table is, unless the gate publishes it."""
        source, name = self.files.relations.get(table.name.lower(), ("", ""))
        return None if source is not None or self.table(table.name).is_published else self.files.by_name.get(name)

    def steps(self, query: Node) -> Iterator[exp.Select]:
        """Give each SELECT that the main table's rows pass through, from the result back to the source."""
        waiting, seen = [query], {id(query)}
        for inner in waiting:
            if bare(inner).find(exp.Except, exp.Intersect) or not branches(inner):
                raise NotProven("It takes one query's rows from another's, or is not made of plain SELECTs.")
            for select in branches(inner):
                yield select
                waiting += [one for source in inputs(select)[:1] for one in self._behind(source) if id(one) not in seen]
                seen.update(map(id, waiting))

    def shown(self, node: Node) -> str:
        text = node.sql(self.dialects[0], comments=False, normalize_functions="lower")
        text = re.sub(r"(?i)(__relation_\d+__)( AS \w+)?", lambda found: self.table(found[1]).label, text)
        text = re.sub(r"__opaque__\(_(\w+)\)|__(this|given|clock)__", r"{{ \1\2 }}", text)
        text = re.sub(r"(\{\{ \w+?)__", r"\1.", text)
        return text if len(text) <= 160 else text[:157] + "..."

    def _parse(self, sql: str) -> Node:
        """Give each relation its own name again. Where dbt's catalog has the columns, sqlglot says whose each is."""
        query, catalog = parse(sql, self.dialects), self.files.columns
        tables = [table for table in query.find_all(exp.Table) if table.name in self.files.relations]
        for table in (table for table in tables if not table.alias):
            name = self.table(table.name).source.identifier or self.table(table.name).label
            table.set("alias", exp.TableAlias(this=exp.to_identifier(name)))
        if schema := {table.name: catalog[table.name] for table in tables if table.name in catalog}:
            schema[THIS] = {word.name.lower(): "unknown" for word in query.find_all(exp.Identifier)}
            with suppress(SqlglotError):
                return _qualify(query.copy(), self.dialects[0], schema=schema)
        return query

    def _table(self, placeholder: str) -> Table:
        source, name = self.files.relations.get(placeholder.lower(), (None, placeholder))
        if source is None:
            is_gated = name in self.files.by_name and "partition_gate_published" in self.files.by_name[name].code
            return Table(name, is_published=is_gated or name in self.files.published)
        return Table(f"{source}.{name}", self.files.sources.get((source, name), Source(name)))

    def _queries(self, name: str) -> list[Node]:
        """Return an upstream model's SQL in each of its branches, or nothing if one is unreadable."""
        model = self.files.by_name[name]
        texts = [model.compiled] if model.compiled else [one.full for one in renderings(self.files, model)]
        with suppress(NotProven):
            return [self.parse(sql) for sql in dict.fromkeys(texts)]
        return []

    def _behind(self, source: Node) -> list[Node]:
        if (query := definition(source)) is not None:
            return [query]
        if not isinstance(source.this, exp.Identifier):
            raise NotProven(f"It reads `{self.shown(source)}`, which is not a table.")
        if (model := self.model(source)) and (self.files.depends_on_the_run(model) or not self.queries(model.name)):
            raise NotProven(f"It reads {model.name}, of which the audit cannot tell when its rows come or go.")
        return self.queries(model.name) if model else []
