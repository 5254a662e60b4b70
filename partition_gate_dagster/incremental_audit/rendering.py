"""Renders a model's Jinja in a sandbox, with stubs for dbt and the warehouse."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from io import StringIO
from typing import Any

from jinja2 import Template, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from partition_gate_dagster.incremental_audit import jinja_stubs as stubs
from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.jinja_stubs import CLOCK, FETCHED, GIVEN, THIS, Relation, Unknown
from partition_gate_dagster.incremental_audit.project_files import Model, ProjectFiles, configured

MAX_BRANCHES = 32
MAX_CHARACTERS = 1_000_000
# A project may wrap these, but means by them what dbt does.
_DBTS_OWN = ("ref", "source", "is_incremental", "should_full_refresh")

_jinja = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
_jinja.filters.update(dict.fromkeys(("as_number", "as_bool", "as_text", "as_native"), lambda value: value))
# Jinja answers `is none` without asking the value, which would hide a branch.
_jinja.tests["none"] = lambda value: not value if isinstance(value, Unknown) else value is None
# These would make text or a number of a value that is not known, and so hide a branch too.
for _name in ("lower", "upper", "trim", "string", "int", "float"):
    _jinja.filters[_name] = partial(stubs.unless_unknown, _jinja.filters[_name])
_FETCHED = re.compile(rf"('?)(__moved)?{FETCHED}(\d+)__\1")
_SCRATCH_TABLE = re.compile(r"create\s[\w\s]*?\b(?:table|view)\s+([\w.]+)\s+as\b(.*)", re.IGNORECASE | re.DOTALL)
# Meant as a list of one. As a search in a string it would refuse a target that is not known.
_LIST_OF_ONE = re.compile(r"""(target\.\w+\s+(?:not\s+)?in\s*\(\s*['"]\w+['"])\s*\)""")


@dataclass(frozen=True)
class Rendering:
    """A model's SQL in a full build and in an incremental one, where the Jinja's open questions got `answers`."""

    config: dict[str, Any]
    full: str = ""
    incremental: str = ""
    answers: dict[str, bool] = field(default_factory=dict)
    failure: NotProven | None = None


def renderings(files: ProjectFiles, model: Model) -> list[Rendering]:
    """Render a model once for each way through its branches on the target, or on anything else that is not known."""
    if model.file.endswith(".py"):
        return [Rendering(model.config, failure=NotProven("It is a Python model."))]
    found: list[Rendering] = []
    waiting: list[dict[str, bool]] = [{}]
    while waiting:
        given = waiting.pop()
        answers, config = dict(given), dict(model.config)
        if len(found) == MAX_BRANCHES:
            too_many = NotProven(f"Its Jinja has over {MAX_BRANCHES} branches that depend on the run.")
            return [Rendering(found[0].config, failure=too_many)]
        try:
            full, incremental = (_Run(files, model, mode, answers, config).sql() for mode in (False, True))
            found.append(Rendering(config, full, incremental, answers))
        except NotProven as failure:
            found.append(Rendering(config, answers=answers, failure=failure))
        asked = list(answers.items())
        waiting += [dict([*asked[:at], (asked[at][0], True)]) for at in range(len(given), len(asked))]
    return found


class _Namespace:
    """A package, `dbt` or `adapter`, whose members are looked up when they are used."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Any:
        return self._find(name)

    __getitem__ = __getattr__


class _Config:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self.get = self.require = values.get

    def __call__(self, *given: dict[str, Any], **named: Any) -> str:
        self._values.update(configured(self._values, *given, named))
        return ""


class _Run:
    """One rendering of one model."""

    def __init__(
        self, files: ProjectFiles, model: Model, incremental: bool, answers: dict[str, bool], config: dict[str, Any]
    ) -> None:
        self._files, self._model = files, model
        self._incremental, self._answers = incremental, answers
        self._queries: list[str] = []
        self._results: dict[str, Unknown] = {}
        # For explaining a failure: the macros being called, the variables with no value, and the last query.
        self._calls: list[str] = []
        self._unset: dict[str, None] = {}
        self._asked = ""
        self._builtins: dict[str, Any] = {
            **stubs.MACROS,
            **dict.fromkeys(("log", "print"), lambda *_, **__: ""),
            "config": _Config(config),
            "execute": True,
            "is_incremental": lambda: incremental,
            "should_full_refresh": lambda: not incremental,
            "this": Relation(THIS),
            "ref": self._ref,
            "source": lambda source_name, table_name: Relation(files.placeholder(str(source_name), str(table_name))),
            "var": self._var,
            "env_var": self._env_var,
            "return": stubs.return_,
            "run_started_at": Unknown("run_started_at", self._ask, CLOCK),
            "modules": self._namespace("modules", datetime=Unknown("modules.datetime", self._ask, CLOCK)),
            "run_query": self._fetch,
            "statement": self._statement,
            "load_result": lambda name: self._results[name],
            "get_single_value": lambda query, default=None: self._fetch(query),
            "exceptions": self._namespace("exceptions", raise_compiler_error=stubs.refuse, warn=lambda *_: ""),
            "adapter": self._namespace("adapter", dispatch=self._dispatch, quote=str),
            "target": self._namespace("target", **({"type": self._files.adapter} if self._files.adapter else {})),
            "partition_gate": self._namespace(
                "partition_gate", newly_loaded=self._newly_loaded, changed_partitions=self._changed_partitions
            ),
        }

    def sql(self) -> str:
        try:
            template, names = _compiled(_bounded([self._model.code]))
            text = _bounded(template.generate({name: self._find(name, self._model.package) for name in names}))
        except NotProven:
            raise
        except TemplateSyntaxError as error:
            raise NotProven(f"Its Jinja does not parse: {error.message}") from None
        except Exception:
            # The template is the user's program, and may fail in any way over a stub.
            raise self._what_is_lacking() from None
        return _bounded([self._with_queries(text)])

    def _what_is_lacking(self) -> NotProven:
        if self._unset:
            reason = f"Its Jinja needs a value for {', '.join(f'`{name}`' for name in self._unset)}."
            return NotProven(reason, "Give a variable with --vars, and an environment variable in the environment.")
        place = f"The macro `{self._calls[-1]}`" if self._calls else "Its Jinja"
        cause = f"Its Jinja needs {self._asked}" if self._asked else f"{place} needs something that only dbt has"
        return NotProven(f"{cause}, so it cannot be rendered from the files.")

    def _with_queries(self, text: str) -> str:
        """Put each query that the Jinja has run where the SQL uses its result, or reads the table that it made."""
        text = _FETCHED.sub(lambda found: f"{'__moved__' if found[2] else ''}(({self._queries[int(found[3])]}))", text)
        for made in filter(None, map(_SCRATCH_TABLE.search, reversed(self._queries))):
            query = made[2].replace("\\", "\\\\")
            text = re.sub(rf"(?i)\b(from|join)\s+{re.escape(made[1])}\b", f"\\1 ({query})", text)
        return text

    def _ask(self, question: str) -> bool:
        return self._answers.setdefault(question, False)

    def _find(self, name: str, package: str) -> Any:
        for owner in (package, self._files.name):
            if name in self._files.macros[owner] and name not in _DBTS_OWN:
                return partial(self._call, owner, name)
        if name in self._builtins:
            return self._builtins[name]
        if name in self._files.macros or name in ("dbt", "dbt_utils"):
            return _Namespace(partial(self._member, name))
        return Unknown(name, self._ask)

    def _member(self, package: str, name: str) -> Any:
        # Those of dbt_utils' macros that have no stub build columns, or ask the warehouse.
        is_stubbed = package in ("dbt", "dbt_utils")
        if name in (self._builtins if is_stubbed else self._files.macros[package]):
            return self._builtins[name] if is_stubbed else partial(self._call, package, name)
        return Unknown(f"{package}.{name}", self._ask)

    def _namespace(self, label: str, **members: Any) -> _Namespace:
        return _Namespace(lambda name: members[name] if name in members else Unknown(f"{label}.{name}", self._ask))

    def _call(self, package: str, name: str, /, *arguments: Any, **named: Any) -> Any:
        # Renamed, because Jinja leaves a name with a leading underscore out of a module, and dbt does not.
        code = re.sub(r"(macro\s+)\w+", r"\1audited", self._files.macros[package][name], count=1)
        template, names = _compiled(code)
        module = template.make_module({used: self._find(used, package) for used in names})
        self._calls.append(name)
        try:
            value = vars(module)["audited"](*arguments, **named)
        except stubs.Returned as returned:
            value = returned.value
        self._calls.pop()
        return value

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Any:
        for package in (self._files.name, macro_namespace or self._model.package):
            macros = self._files.macros.get(package, {})
            for name in (name for name in macros if name.endswith(f"__{macro_name}")):
                prefix = name.removesuffix(f"__{macro_name}")
                if prefix != "default" and self._builtins["target"].type == prefix:
                    return partial(self._call, package, name)
            if f"default__{macro_name}" in macros:
                return partial(self._call, package, f"default__{macro_name}")
        return Unknown(macro_name, self._ask)

    def _ref(self, *names: str, v: object = None, version: object = None) -> Relation:
        name = f"{names[-1]}_v{v or version}" if v or version else str(names[-1])
        return Relation(self._files.placeholder(None, name))

    def _var(self, name: str, default: Any = ...) -> Any:
        value = self._files.variables.get(name, default)
        if value is ...:
            return self._given(name)
        if isinstance(value, str) and "{{" in value:
            template, names = _compiled(value)
            return template.render({used: self._find(used, self._model.package) for used in names})
        return value

    def _env_var(self, var: str, default: object = None) -> object:
        value = os.environ.get(var, default)
        return self._given(var) if value is None else value

    def _given(self, name: str) -> Unknown:
        self._unset[name] = None
        return Unknown(name, self._ask, GIVEN)

    def _fetch(self, query: object) -> Unknown:
        """Stand for a value that the Jinja fetches. Its query takes its place in the SQL, as a subquery."""
        # On one line, since its place may be in a comment.
        line = " ".join(re.sub(r"--.*", "", str(query)).split()).rstrip(";")
        self._queries.append(_bounded([self._with_queries(line)]))
        self._asked = stubs.QUERY_RESULT + (f" in the macro `{self._calls[-1]}`" if self._calls else "")
        return Unknown(self._asked, self._ask, f"{FETCHED}{len(self._queries) - 1}__")

    def _statement(self, name: str = "", *_: object, caller: Callable[[], str], **__: object) -> str:
        self._results[name] = self._fetch(caller())
        return ""

    def _newly_loaded(
        self,
        relation: object,
        key: str | list[str],
        loaded_at: str,
        allowance: str = "",
        model_key: object = None,
        model_loaded_at: str | None = None,
    ) -> str:
        """Spell out what our macro selects, so that its arguments are judged as any other filter's."""
        if not self._incremental:
            return f"select * from {relation}"
        keys = key if isinstance(key, str) else ", ".join(key)
        newest = f"coalesce((select max({model_loaded_at or loaded_at}) from {THIS}), '0001-01-01')"
        recent = f"select {keys} from {relation} where {loaded_at} >= __shift__('hour', -3, {newest})"
        return f"select * from {relation} where ({keys}) in ({recent})"

    def _changed_partitions(self, published: object) -> str:
        changed = f"where {stubs.WHOLE_PARTITIONS}(_gate_tenant_id, _gate_business_date)" if self._incremental else ""
        return f"select * from {published} {changed}"


def _bounded(pieces: Iterable[str]) -> str:
    text = StringIO()
    for piece in pieces:
        if text.tell() + len(piece) > MAX_CHARACTERS:
            raise NotProven(f"It is longer than {MAX_CHARACTERS:,} characters.")
        text.write(piece)
    return text.getvalue()


@lru_cache(maxsize=2048)
def _compiled(code: str) -> tuple[Template, set[str]]:
    tree = _jinja.parse(_LIST_OF_ONE.sub(r"\1,)", code))
    names = meta.find_undeclared_variables(tree)
    return _jinja.from_string(tree), names
