"""Keeps dbt's parsed graph for as long as the project's files and the variables that they name are the same."""

import hashlib
import json
import os
import pickle
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

_SOURCES = "models/sources.yml"
_READ_BY_DBT = (".sql", ".yml", ".yaml", ".csv", ".md", ".py", ".jinja", ".dbtignore", ".env")
_OUTPUTS = ("target", "logs", "evidence")
_MOST_GRAPHS = 200


@dataclass(frozen=True)
class Origin:
    """What a graph was parsed from. Two graphs of one origin compile the gate's nodes alike."""

    project: str
    settings_that_macros_read: str


class Graphs:
    def __init__(self):
        self._pickled = {}

    def parse(self, arguments, run_dbt):
        from dbt.cli.main import dbtRunnerResult

        flags = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
        if arguments[:2] != ["parse", "--no-write-json"] or not {"--project-dir", "--profiles-dir"} <= flags.keys():
            return run_dbt()
        files = _files(Path(flags["--project-dir"]), Path(flags["--profiles-dir"]))
        blocks = _take_out_settings(files)
        text = b"\n".join(files.values())
        environment = {name: value for name, value in os.environ.items() if _may_be_read(name, text)}
        inputs = (without_output_paths(arguments), sorted(files.items()), sorted(environment.items()))
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()
        if key in self._pickled:
            done = dbtRunnerResult(success=True, result=_thaw(self._pickled[key]))
            _put_in_settings(done.result, blocks)
        elif (done := run_dbt()).success:
            if len(self._pickled) == _MOST_GRAPHS:
                del self._pickled[next(iter(self._pickled))]
            self._pickled[key] = _freeze(done.result)
        else:
            return done
        done.result.origin = Origin(key, _read_by_macros(blocks, files))
        return done


def _may_be_read(variable, project_text):
    return variable.startswith(("DBT_", "PG")) or os.fsencode(variable) in project_text


def _freeze(graph):
    # dbt's own way to pickle a graph gives its lookup tables back under the wrong names.
    return pickle.dumps({name: value for name, value in vars(graph).items() if name != "_lock"})


def _thaw(pickled):
    from dbt.contracts.graph.manifest import Manifest

    graph = Manifest()
    vars(graph).update(pickle.loads(pickled))
    return graph


def without_output_paths(arguments):
    return tuple(argument for argument in arguments if not argument.startswith(("--target-path=", "--log-path=")))


def _files(project, profiles):
    paths = [profiles / "profiles.yml"]
    for folder, folders, names in os.walk(project, followlinks=True):
        if folder == str(project):
            folders[:] = set(folders).difference(_OUTPUTS)
        paths += [Path(folder, name) for name in names if name.endswith(_READ_BY_DBT)]
    return {os.path.relpath(path, project): path.read_bytes() for path in paths if path.is_file()}


def _take_out_settings(files):
    """Return each feed's `partition_gate` block, which dbt only carries, so that one parse serves all settings.

    A block stays in the file unless it is plain data, where `Lab.declare` puts it.
    """
    if re.search(rb"\{[{%#]|[&*]\w", files.get(_SOURCES, b"{{")):
        return {}
    try:
        declared = yaml.load(files[_SOURCES], yaml.CSafeLoader)
        blocks = {
            (source["name"], table["name"]): table["config"]["meta"].pop("partition_gate")
            for source in declared["sources"]
            for table in source["tables"]
            if "partition_gate" in table.get("config", {}).get("meta", {})
        }
        if json.loads(json.dumps(list(blocks.values()))) != list(blocks.values()) or "partition_gate" in str(declared):
            return {}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        return {}
    files[_SOURCES] = repr((declared, list(blocks))).encode()
    return blocks


def _put_in_settings(graph, blocks):
    for source in graph.sources.values():
        if (name := (source.source_name, source.name)) in blocks:
            for meta in (source.meta, source.config.meta, source.unrendered_config.get("meta") or {}):
                if "partition_gate" in meta:
                    meta["partition_gate"] = blocks[name]
    graph.build_flat_graph()


def _read_by_macros(blocks, files):
    code = b"\n".join(text for name, text in files.items() if name.endswith(".sql"))
    named = {word.decode() for word in re.findall(rb"""(?:['"]|settings\.)(\w+)""", code)}
    return repr(
        [
            {key: block[key] for key in block if key in named} if isinstance(block, dict) else block
            for block in blocks.values()
        ]
    )
