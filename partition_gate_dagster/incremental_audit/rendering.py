"""Renders a model's Jinja in a sandbox, with stand-ins for dbt and the warehouse."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from io import StringIO
from typing import Any

from jinja2 import Template, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from partition_gate_dagster.incremental_audit.project_files import Model, ProjectFiles, normalized
from partition_gate_dagster.incremental_audit.stand_ins import (
    CLOCK,
    GIVEN,
    MACROS,
    THIS,
    WHOLE_PARTITIONS,
    Relation,
    Returned,
    Unknown,
    refuse,
    return_,
    unless_unknown,
)
from partition_gate_dagster.incremental_audit.verdicts import NotUnderstood

MAX_BRANCHES = 32
MAX_CHARACTERS = 1_000_000

_jinja = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
_jinja.filters.update(dict.fromkeys(("as_number", "as_bool", "as_text", "as_native"), lambda value: value))
# Jinja answers `is none` without asking the value, which would hide a branch.
_jinja.tests["none"] = lambda value: not value if isinstance(value, Unknown) else value is None
# These would make text or a number of a value that is not known, and so hide a branch too.
for _name in ("lower", "upper", "trim", "string", "int", "float"):
    _jinja.filters[_name] = partial(unless_unknown, _jinja.filters[_name])
_FETCHED = re.compile(r"'__fetched_(\d+)__'|__fetched_(\d+)__")


@dataclass(frozen=True)
class Rendering:
    """A model's SQL in a full build and in an incremental one, where the Jinja's open questions got `answers`."""

    full: str
    incremental: str
    config: dict[str, Any]
    answers: dict[str, bool]


class Renderer:
    def __init__(self, files: ProjectFiles) -> None:
        self.files = files
        # What each placeholder in the SQL stands for: (source, table), or (None, model).
        self.relations: dict[str, tuple[str | None, str]] = {}

    def renderings(self, model: Model) -> Iterator[Rendering]:
        """Render the model once for each way through its branches on the target, or on anything else not known."""
        waiting: list[dict[str, bool]] = [{}]
        for _ in range(MAX_BRANCHES):
            given = waiting.pop()
            answers, config = dict(given), dict(model.config)
            full, incremental = (_Run(self, model, mode, answers, config).sql() for mode in (False, True))
            yield Rendering(full, incremental, config, answers)
            asked = list(answers.items())
            waiting += [dict([*asked[:at], (asked[at][0], True)]) for at in range(len(given), len(asked))]
            if not waiting:
                return
        raise NotUnderstood(f"Its Jinja has over {MAX_BRANCHES} branches that depend on the run.")

    def relation(self, source: str | None, name: str) -> Relation:
        known = list(self.relations.values())
        placeholder = f"__relation_{known.index((source, name)) if (source, name) in known else len(known)}__"
        self.relations[placeholder] = (source, name)
        return Relation(placeholder)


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
        self._values.update(normalized(dict(*given, **named)))
        return ""


class _Run:
    """One rendering of one model."""

    def __init__(
        self, renderer: Renderer, model: Model, incremental: bool, answers: dict[str, bool], config: dict[str, Any]
    ) -> None:
        self._renderer, self._files, self._model = renderer, renderer.files, model
        self._incremental, self._answers = incremental, answers
        self._queries: list[str] = []
        self._results: dict[str, Unknown] = {}
        self._builtins: dict[str, Any] = {
            **MACROS,
            **dict.fromkeys(("log", "print"), lambda *_, **__: ""),
            "config": _Config(config),
            "execute": True,
            "is_incremental": lambda: incremental,
            "should_full_refresh": lambda: not incremental,
            "this": Relation(THIS),
            "ref": self._ref,
            "source": lambda source_name, table_name: renderer.relation(str(source_name), str(table_name)),
            "var": self._var,
            "env_var": lambda var, default=None: os.environ.get(var, self._given(var) if default is None else default),
            "return": return_,
            "run_started_at": Unknown("run_started_at", self._ask, CLOCK),
            "modules": self._namespace("modules", datetime=Unknown("modules.datetime", self._ask, CLOCK)),
            "run_query": self._fetch,
            "statement": self._statement,
            "load_result": lambda name: self._results[name],
            "get_single_value": lambda query, default=None: self._fetch(query),
            "exceptions": self._namespace("exceptions", raise_compiler_error=refuse, warn=lambda *_: ""),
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
        except NotUnderstood:
            raise
        except TemplateSyntaxError as error:
            raise NotUnderstood(f"Its Jinja does not parse: {error.message}") from None
        except Exception as error:
            # The template is the user's program, and may fail in any way over a stand-in.
            raise NotUnderstood(f"Its Jinja cannot be rendered without a warehouse: {error}") from None
        return _FETCHED.sub(lambda found: f"({self._queries[int(found[1] or found[2])]}\n)", text)

    def _ask(self, question: str) -> bool:
        return self._answers.setdefault(question, False)

    def _find(self, name: str, package: str) -> Any:
        for owner in (package, self._files.name):
            if name in self._files.macros[owner] and name not in ("ref", "source"):
                return partial(self._call, owner, name)
        if name in self._builtins:
            return self._builtins[name]
        if name in self._files.macros or name in ("dbt", "dbt_utils"):
            return _Namespace(partial(self._member, name))
        return Unknown(name, self._ask)

    def _member(self, package: str, name: str) -> Any:
        if package in ("dbt", "dbt_utils"):
            # The rest of dbt_utils builds columns, or asks the warehouse.
            return self._builtins[name] if name in self._builtins else Unknown(f"{package}.{name}", self._ask)
        if name in self._files.macros[package]:
            return partial(self._call, package, name)
        return Unknown(f"{package}.{name}", self._ask)

    def _namespace(self, label: str, **members: Any) -> _Namespace:
        return _Namespace(lambda name: members[name] if name in members else Unknown(f"{label}.{name}", self._ask))

    def _call(self, package: str, name: str, /, *arguments: Any, **named: Any) -> Any:
        # Renamed, because Jinja leaves a name with a leading underscore out of a module, and dbt does not.
        code = re.sub(r"(macro\s+)\w+", r"\1audited", self._files.macros[package][name], count=1)
        template, names = _compiled(code)
        module = template.make_module({used: self._find(used, package) for used in names})
        try:
            return vars(module)["audited"](*arguments, **named)
        except Returned as returned:
            return returned.value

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
        return self._renderer.relation(None, f"{names[-1]}_v{v or version}" if v or version else str(names[-1]))

    def _var(self, name: str, default: Any = ...) -> Any:
        value = self._files.variables.get(name, default)
        if value is ...:
            return self._given(name)
        if isinstance(value, str) and "{{" in value:
            template, names = _compiled(value)
            return template.render({used: self._find(used, self._model.package) for used in names})
        return value

    def _given(self, name: str) -> Unknown:
        return Unknown(name, self._ask, GIVEN)

    def _fetch(self, query: object) -> Unknown:
        """Stand for a value that the Jinja fetches. Its query takes its place in the SQL, as a subquery."""
        self._queries.append(str(query).strip().rstrip(";"))
        return Unknown("the result of a query", self._ask, f"__fetched_{len(self._queries) - 1}__")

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
        return f"select * from {published}" + (f" where {WHOLE_PARTITIONS}(_publication_id)" * self._incremental)


def _bounded(pieces: Iterable[str]) -> str:
    text = StringIO()
    for piece in pieces:
        if text.tell() + len(piece) > MAX_CHARACTERS:
            raise NotUnderstood(f"It is longer than {MAX_CHARACTERS:,} characters.")
        text.write(piece)
    return text.getvalue()


@cache
def _compiled(code: str) -> tuple[Template, set[str]]:
    tree = _jinja.parse(code)
    names = meta.find_undeclared_variables(tree)
    return _jinja.from_string(tree), names
