"""Reads any warehouse through its dbt adapter, and compiles models there. Nothing is written to the warehouse."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.project.dbt import Dbt, DbtGraph, summary
from partition_gate_dagster.project.profile import find_target, read_output
from partition_gate_dagster.templates import Sql, render

# What `{{ invocation_id }}` gives in a model that is compiled here, so that it can be found in the SQL.
INVOCATION_ID = "00000000-0000-4000-8000-000000000000"

_SECRET_SETTING = re.compile(r"pass|token|secret|private_key")
_QUOTED_OR_COMMENT = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|("[^"]*"|`[^`]*`)""", re.DOTALL)
_READS = re.compile(r"[\s(]*(select|with|from|values|table|show|describe|desc)\b|\s*$", re.IGNORECASE)
_WRITES = re.compile(r"\binto\s|\bdelete\s+from\s|\bupdate\s+\S+\s+((as\s+)?\w+\s+)?set\s", re.IGNORECASE)


class QueryError(GateError):
    """The warehouse, or dbt, refused a statement."""


class Adapter:
    """A parsed project and its adapter. Each call has a connection of its own, so a failure spoils no later call."""

    def __init__(self, adapter: Any, graph: DbtGraph, selected: list[Any], secrets: Sequence[str]) -> None:
        self._adapter, self._secrets = adapter, secrets
        self.graph, self.selected = graph, selected
        self.type: str = adapter.type()
        self.database: str | None = adapter.config.credentials.database
        self.schema: str = adapter.config.credentials.schema

    def rows(self, name: str, /, **values: object) -> list[dict[str, Any]]:
        """Run the template of that name. Columns are named in lower case, whatever the warehouse makes of them."""
        table = self._fetch(render(name, **values))
        names = [column.lower() for column in table.column_names]
        return [dict(zip(names, row, strict=True)) for row in table.rows]

    def column_names(self, query: str) -> list[str]:
        return list(self._fetch(f"select * from (\n{query}\n) as described where 1 = 0").column_names)

    def schemas(self, database: str | None) -> list[str]:
        with self._connected():
            return list(self._adapter.list_schemas(database))

    def relations(self, database: str | None, schema: str) -> list[Any]:
        with self._connected():
            return list(self._adapter.list_relations(database, schema))

    def relation_of(self, node: Any) -> Any | None:
        """Return a model's table, if it is built."""
        with self._connected():
            return self._adapter.get_relation(node.database, node.schema, node.alias)

    def columns(self, relation: Any) -> list[TableColumn]:
        with self._connected():
            found = self._adapter.get_columns_in_relation(relation)
        return [TableColumn(column.name, column.dtype.lower(), self._quoted(column.name)) for column in found]

    def macro(self, name: str, /, **arguments: object) -> Sql:
        """Call one of dbt's cross-database macros."""
        return Sql(str(self._adapter.execute_macro(name, project="dbt", kwargs=arguments)).strip())

    def as_text(self, value: str, kind: str = "") -> Sql:
        if kind == "nested" and self.type == "trino":
            return Sql(f"json_format(cast({value} as json))")
        return Sql(f"cast({value} as {self.macro('type_string')})")

    def compile(self, model: Any, *, full_refresh: bool) -> str:
        """Return the query that `dbt run` would build the model from, even if its config forbids a full refresh."""
        from dbt.compilation import Compiler
        from dbt.flags import get_flag_obj

        node, flags = deepcopy(model), copy(get_flag_obj())
        node.config.full_refresh = flags.FULL_REFRESH = full_refresh
        flags.WHICH = "compile"
        context = {"flags": flags, "invocation_id": INVOCATION_ID}
        with self._connected():
            if node.config.incremental_strategy == "microbatch":
                node.batch = _as_one_batch(node, full_refresh)
            compiled = Compiler(self._adapter.config).compile_node(node, self.graph, context, write=False)
        return re.sub(r";\s*$", "", compiled.compiled_code)

    def _quoted(self, name: str) -> Sql:
        opening, closing = self._adapter.quote("")
        return Sql(opening + name.replace(closing, closing * 2) + closing)

    def _fetch(self, sql: str) -> Any:
        with self._connected():
            return self._adapter.execute(sql, fetch=True)[1]

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            with self._adapter.connection_named("partition_gate"):
                yield
        except Exception as error:  # each adapter, and each macro of the user's, raises errors of its own
            raise QueryError(_without(self._secrets, summary(error))) from None


def dbt_of(
    directory: Path, target: str | None = None, profiles_dir: Path | None = None, profile: str | None = None
) -> Dbt:
    """Return the runner for a project on any adapter. It needs no feed and no ledger."""
    directory = directory.expanduser().resolve()
    return Dbt(directory, find_target(directory, target, profiles_dir, profile))


def parse_project(dbt: Dbt, *arguments: str) -> DbtGraph:
    """Parse a project that may never have installed our package."""
    if (dbt.project_dir / dbt_package.VENDORED).is_dir():
        dbt_package.link(dbt.project_dir)
    try:
        return dbt.parse(*arguments)
    except UsageError as error:
        # dbt quotes the settings of a profile that it refuses.
        raise UsageError(_without(_secrets_of(dbt), str(error))) from None


@contextmanager
def open_adapter(dbt: Dbt, select: Sequence[str] = (), variables: Mapping[str, Any] | None = None) -> Iterator[Adapter]:
    """Connect. The adapter's `selected` are the models that dbt finds for `select`, or all of them."""
    arguments = ["--vars", json.dumps(variables, default=str)] if variables else []
    with dbt.exclusive():
        graph = parse_project(dbt, *arguments)
        selected = _selected(dbt, graph, select, arguments)
        from dbt.adapters.factory import get_adapter_by_type

        # The adapter of dbt's last command stays registered until the next.
        adapter = get_adapter_by_type(graph.metadata.adapter_type)
        if adapter.type() == "trino" and adapter.config.credentials.cert is None:
            # Left unset, dbt-trino would not check the server's certificate.
            adapter.config.credentials.cert = True
        adapter.execute = _only_reading(adapter.execute)
        opened = Adapter(adapter, graph, selected, _secrets_of(dbt))
        try:
            try:
                opened.rows("select 1 as one")
            except QueryError as error:
                raise GateError(f"Cannot reach target `{dbt.profile.target}`: {error} Try `dbt debug`.") from None
            yield opened
        finally:
            adapter.cleanup_connections()


def without_comments(sql: str) -> str:
    """Blank out comments and strings, and leave quoted names as they are."""
    return _QUOTED_OR_COMMENT.sub(lambda found: found[1] or " ", sql)


def _selected(dbt: Dbt, graph: DbtGraph, select: Sequence[str], arguments: Sequence[str]) -> list[Any]:
    if not select:
        return [node for node in graph.nodes.values() if node.resource_type == "model"]
    listing = ["ls", "--resource-type=model", "--output=json", "--output-keys=unique_id", "--no-write-json"]
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        done = dbt.invoke([*listing, "--select", " ".join(select), *arguments], target_path=Path(scratch), graph=graph)
    if not done.success:
        raise UsageError(f"--select: {done.error}")
    return [graph.nodes[json.loads(line)["unique_id"]] for line in done.result]


def _only_reading(execute: Any) -> Any:
    """A model's Jinja may run statements while it compiles, such as one that empties its table for a rebuild."""

    def guarded(sql: str, *arguments: Any, **named: Any) -> Any:
        code = _QUOTED_OR_COMMENT.sub(lambda found: "name" if found[1] else " ", sql)
        for statement in code.split(";"):
            if not _READS.match(statement) or _WRITES.search(statement):
                raise QueryError(f"`{' '.join(statement.split()[:2])} ...` may write, so it was not run.")
        return execute(sql, *arguments, **named)

    return guarded


def _as_one_batch(node: Any, full_refresh: bool) -> Any:
    """Return one batch that spans all those of a microbatch model's run."""
    from dbt.contracts.graph.nodes import BatchContext
    from dbt.materializations.incremental.microbatch import MicrobatchBuilder

    builder = MicrobatchBuilder(node, not full_refresh, None, None)
    end = builder.build_end_time()
    start = builder.build_start_time(end)
    return BatchContext(builder.batch_id(start, node.config.batch_size), start, end)


def _secrets_of(dbt: Dbt) -> list[str]:
    output, _ = read_output(dbt.profile)
    return [str(value) for key, value in output.items() if value and _SECRET_SETTING.search(str(key))]


def _without(secrets: Sequence[str], text: str) -> str:
    for secret in secrets:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "*****", text)
    return text
