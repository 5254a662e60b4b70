"""Adds what dbt itself has worked out to a project's files: compiled SQL, settings, macros and columns."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.jinja_stubs import THIS
from partition_gate_dagster.incremental_audit.project_files import Model, ProjectFiles, configured

_PART = r'(?:"[^"\n]+"|`[^`\n]+`|\b\w+)'
_DOTTED_NAME = re.compile(rf"{_PART}(?:\.{_PART}){{1,2}}")


def add_artifacts(files: ProjectFiles, path: Path) -> str:
    """Read a manifest.json, and the catalog.json beside it if there is one. Say what was used."""
    path = path / "manifest.json" if path.is_dir() else path
    catalog = path.with_name("catalog.json")
    with suppress(KeyError, TypeError, AttributeError):
        return _add(files, _read(path), _read(catalog) if catalog.exists() else {"nodes": {}, "sources": {}})
    raise UsageError(f"--manifest: {path} is not a dbt manifest, or {catalog.name} beside it is not a dbt catalog.")


def _add(files: ProjectFiles, manifest: dict[str, Any], catalog: dict[str, Any]) -> str:
    if (project := manifest["metadata"].get("project_name", files.name)) != files.name:
        raise UsageError(f"--manifest: it is the manifest of the project `{project}`, not of `{files.name}`.")
    files.adapter = manifest["metadata"]["adapter_type"]
    for macro in manifest["macros"].values():
        if macro["package_name"] not in ("dbt", f"dbt_{files.adapter}", files.name):
            files.macros.setdefault(macro["package_name"], {})[macro["name"]] = macro["macro_sql"]
    placeholders, described = {}, catalog["nodes"] | catalog["sources"]
    for unique_id, node in (manifest["sources"] | manifest["nodes"]).items():
        source = node.get("source_name")
        placeholder = files.placeholder(source, node["name"] if source else Path(node["path"]).stem)
        placeholders[_folded(node.get("relation_name") or "")] = placeholder
        if unique_id in described:
            files.columns[placeholder] = dict.fromkeys(map(str.lower, described[unique_id]["columns"]), "unknown")
    places = {(model.package, model.file): at for at, model in enumerate(files.models)}
    for node in (node for node in manifest["nodes"].values() if node["resource_type"] == "model"):
        file = node["original_file_path"].replace("\\", "/")
        model = Model(Path(file).stem, node["package_name"], file, node["raw_code"], configured({}, node["config"]))
        model = replace(model, compiled=_compiled(files, node, placeholders))
        if (at := places.get((model.package, file))) is None:
            files.models += [model] if model.package != files.name else []
        elif files.models[at].code.split() == model.code.split():
            # What is accepted may have been edited since dbt compiled.
            files.models[at] = replace(model, config=model.config | {"meta": files.models[at].config["meta"]})
    compiled = sum(bool(model.compiled) for model in files.models)
    return f"Using dbt's SQL for {compiled:,} of {len(files.models):,} models, and {len(files.columns):,} column lists"


def _compiled(files: ProjectFiles, node: dict[str, Any], placeholders: dict[str, str]) -> str | None:
    # Our own macros are judged by their arguments, which their compiled SQL would only hide.
    if node.get("language") == "python" or "partition_gate." in files.with_macros(node["raw_code"]):
        return None
    own = (_folded(node.get("relation_name") or ""), _folded(f"{node['schema']}.{node['alias']}"))
    return _DOTTED_NAME.sub(
        lambda name: THIS if _folded(name[0]) in own else placeholders.get(_folded(name[0]), name[0]),
        node.get("compiled_code") or "",
    )


def _folded(name: str) -> str:
    return re.sub(r'["`]', "", name).lower()


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. `dbt docs generate` writes it.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
