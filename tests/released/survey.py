"""Describes an installation from outside. The same code describes the release and, in the tests, today's version."""

import inspect
import json
import os
import re
from unittest.mock import patch

import typer

import partition_gate_dagster
from partition_gate_dagster.cli.app import app
from tests.support.inboxes import webhooks
from tests.support.lab import SIGNED

RELATIONS = ("published_batch", "published_batch_status", "published_batch_current")
MACROS = ("roster_manifest", "newly_loaded", "changed_partitions", "delete_changed_partitions", "reconciles_with")


def rows(lab):
    """Return the rows that consumers can read, without the one column that changes by itself."""
    query = "set timezone = 'UTC'; select to_jsonb(each) - '_batch_age' from analytics.{} as each"
    names = lab.column("select table_name::text from information_schema.tables where table_schema = 'analytics'")
    return {name: lab.column(query.format(name)) for name in sorted(names) if name.startswith("published_")}


def bundles(lab):
    return sorted((lab.directory / "evidence").glob("*/*"))


def verify_exits(lab):
    return {bundle.name: lab.cli("verify", bundle, "--against-ledger").exit_code for bundle in bundles(lab)}


def surface(lab, settings_schema):
    """Return one line for each thing that a user's program may rely on. It changes the lab."""
    return {
        *_commands(typer.main.get_command(app), "command partition-gate"),
        *_settings(json.loads(settings_schema.read_text())),
        *_python(),
        *_macros(lab),
        *_dagster(lab),
        *_columns(lab),
        *_documents(lab),
    }


def _commands(command, name):
    yield name
    for parameter in command.params:
        if parameter.param_type_name == "option":
            for flag in parameter.opts:
                spelt = f"{name} {flag}" + ("" if parameter.is_flag else " VALUE")
                yield spelt
                if parameter.multiple:
                    yield f"{spelt} repeats"
                if not parameter.required:
                    yield f"{spelt} is optional"
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _settings(schema):
    for prefix, block in {"": schema, **{f"{name.lower()}.": block for name, block in schema["$defs"].items()}}.items():
        for key, setting in block.get("properties", {}).items():
            yield f"setting {prefix}{key} defaults to {json.dumps(setting.get('default'), sort_keys=True)}"
            yield from (f"setting {prefix}{key} may be {choice}" for choice in setting.get("enum", ()))


def _python():
    for name in partition_gate_dagster.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(partition_gate_dagster, name)):
            for position, parameter in enumerate(inspect.signature(function).parameters.values()):
                yield f"python {name}({parameter.replace(annotation=parameter.empty)})"
                if parameter.kind is not parameter.KEYWORD_ONLY:
                    yield f"python {name}({parameter.name}) is argument {position}"


def _macros(lab):
    text = "".join(path.read_text() for path in (lab.directory / "vendor").rglob("*.sql"))
    for name in MACROS:
        arguments = re.search(rf"{{%-? (?:macro|test) {name}\((.*?)\) -?%}}", text, re.DOTALL)[1]
        for position, argument in enumerate(re.findall(r"(?:^|,)\s*(\w+)", arguments)):
            yield f"macro {name}({argument}) is argument {position}"


def _dagster(lab):
    repository = partition_gate_dagster.build_definitions(lab.directory).get_repository_def()
    graph = repository.asset_graph
    yield from (f"dagster asset {key.to_user_string()}" for key in graph.get_all_asset_keys())
    yield from (f"dagster check {key.to_user_string()}" for key in graph.asset_check_keys)
    yield from (f"dagster job {name}" for name in repository.job_names if not name.startswith("__"))
    yield from (f"dagster sensor {sensor.name}" for sensor in repository.sensor_defs)
    yield from (f"dagster schedule {schedule.name}" for schedule in repository.schedule_defs)


def _columns(lab):
    return lab.column(
        "select format('column %%s.%%s %%s', table_name, column_name, data_type) from information_schema.columns"
        " where table_schema = 'analytics' and table_name in %s",
        RELATIONS,
    )


def _documents(lab):
    lab.write("control.csv", "tenant_id,business_date,expected_row_count\ntenant_a,2024-03-09,0\n")
    control = (lab.directory / "control.csv", "--batch", "next", "--revision", "r1")
    completed = ("--batch", "next", "--revision", "r1", "--tenant", "tenant_a", "--date", "2024-03-09", "--rows", "0")
    relations = ("--raw", "landing.source_events", "--model", "analytics.published_batch")
    columns = ("--key", "record_id", "--event-time", "business_date", "--loaded-at", "loaded_at")
    commands = {
        "init": (),
        "doctor": (),
        "status": (),
        "report": ("--output", lab.directory / "report.html"),
        "missing": (),
        "history": ("--batch", "waived"),
        "verify": (bundles(lab)[-1], "--against-ledger"),
        "alerts": (),
        "reconcile": (*relations, *columns),
        "recover": ("--dry-run",),
        "sweep": (),
        "withdraw": ("--batch", "published", "--dry-run", *SIGNED),
        "erase": ("--tenant", "tenant_a", "--dry-run", *SIGNED),
        "prune": ("--older-than", "3650d", "--dry-run"),
        "waive": ("--batch", "held", "--expires", "1h", *SIGNED),
        "waive --list": (),
        "run": ("--batch", "held"),
        "authorize": ("--batch", "held", "--revision", "r1", *SIGNED),
        "manifest read": control,
        "manifest load": control,
        "complete": completed,
        "approve": (),
        "audit-incrementals": (),
    }
    with webhooks() as inbox, patch.dict(os.environ, PARTITION_GATE_ALERTS=f"http://{inbox.address}/"):
        for name, arguments in commands.items():
            if name == "audit-incrementals":
                lab.write("models/copy.sql", "{{ config(materialized='incremental', unique_key='n') }} select 1 as n")
            done = lab.cli(*name.split(), *arguments, "--json")
            yield f"json {name} exits {done.exit_code}"
            yield from _fields(done.json, f"json {name} ")


def _fields(value, path):
    yield path.strip()
    if value is not None:
        yield f"{path.strip()} is {type(value).__name__}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, f"{path}[]")
