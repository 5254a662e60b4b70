"""Writes a feed's declaration: as a source of its own, or into the user's, leaving each of their lines as it is."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import yaml

from partition_gate_dagster.onboarding.columns import Guess
from partition_gate_dagster.onboarding.layout import SourceTable
from partition_gate_dagster.onboarding.templates import as_yaml
from partition_gate_dagster.project.project_yaml import mapping

# Keys with their values, of which some are guesses.
Block = dict[str, Any]


def new_source(source: str, schema: str, table: Block, controls: list[str]) -> str:
    first, *others = _lines(table, 8)
    lines = [
        "# Yours to edit. Check each line that is marked GUESS.",
        "version: 2",
        "",
        "sources:",
        f"  - name: {as_yaml(source)}",
        f"    schema: {as_yaml(schema)}",
        "    tables:",
        f"      - {first.lstrip()}",
        *others,
        *(f"      - name: {as_yaml(name)}" for name in controls),
    ]
    return "\n".join(lines) + "\n"


def added_to_source(table: SourceTable, config: Block, controls: list[str]) -> str | None:
    """Return the table's file with the feed in it, or None if adding lines cannot do that, as in flow style."""
    text = table.file.read_bytes().decode("utf-8")
    wanted, nodes = yaml.safe_load(text), yaml.compose(text, yaml.SafeLoader)
    places = [
        (source, source_node, entry, node)
        for source, source_node in zip(wanted["sources"], _child(nodes, "sources").value, strict=True)
        if source.get("name") == table.source and _child(source_node, "tables")
        for entry, node in zip(source["tables"], _child(source_node, "tables").value, strict=True)
        if entry.get("name") == table.name
    ]
    if len(places) != 1:
        return None
    source, source_node, entry, node = places[0]
    # What the user has set stays, also where the table inherits it. dbt takes settings with or without `config`.
    theirs = source | mapping(source, "config") | entry | mapping(entry, "config")
    if theirs.get("loaded_at_query"):
        return None
    ours = {key: value for key, value in config.items() if key == "meta" or not theirs.get(key)}
    additions = {"meta": ours.pop("meta")} if "meta" in entry else {}
    additions |= {"config": ours} if ours else {}
    dash = _child(source_node, "tables").start_mark.column
    siblings = [" " * dash + f"- name: {as_yaml(name)}" for name in controls]
    lines = text.splitlines(keepends=True)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines[-1] = lines[-1].rstrip("\r\n") + newline
    for after, added in [*_insertions(node, additions), (_end(node), siblings)]:
        lines[after - 1] += "".join(line + newline for line in added)
    # A copy, so that a change to an anchor that another table shares is noticed.
    position = source["tables"].index(entry)
    source["tables"][position : position + 1] = [entry := deepcopy(entry), *({"name": name} for name in controls)]
    _merge(entry, yaml.safe_load("\n".join(_lines(additions, 0))))
    try:
        return "".join(lines) if yaml.safe_load("".join(lines)) == wanted else None
    except yaml.YAMLError:
        return None


def _lines(block: Block, indent: int) -> Iterator[str]:
    for key, value in block.items():
        if isinstance(value, dict):
            yield " " * indent + f"{key}:"
            yield from _lines(value, indent + 2)
        elif isinstance(value, Guess):
            yield " " * indent + f"{key}: {as_yaml(value.value)}  # GUESS: {value.why}"
        else:
            yield " " * indent + f"{key}: {as_yaml(value)}"


def _insertions(node: Any, block: Block) -> Iterator[tuple[int, list[str]]]:
    """Give the lines to add, each with the number of the line that they follow."""
    absent = {}
    for key, value in block.items():
        if isinstance(inner := _child(node, key), yaml.MappingNode) and inner.value and isinstance(value, dict):
            yield from _insertions(inner, value)
        else:
            absent[key] = value
    # The long lists of columns and tests stay below.
    above = [value for key, value in node.value if key.value not in ("columns", "tests", "data_tests")]
    yield _end(above[-1]), list(_lines(absent, node.value[0][0].start_mark.column))


def _child(node: Any, key: str) -> Any:
    return next((value for name, value in node.value if name.value == key), None)


def _end(node: Any) -> int:
    """The number of the node's last line. A block's own mark lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line + (node.end_mark.column > 0))


def _merge(into: Block, block: Block) -> None:
    for key, value in block.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value
