"""The gate in projects and deployments that are not like the example."""

import ast
import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import dagster as dg
import pytest
import yaml
from dagster_dbt import DagsterDbtTranslator, DbtProject, dbt_assets

from partition_gate_dagster import GateError, build_definitions, orchestration
from partition_gate_dagster.project.project import Project
from tests.support.dagster_lab import CALENDAR, DagsterLab
from tests.support.lab import TENANTS
from tests.support.pages import blocks_of


class Prefixed(DagsterDbtTranslator):
    def get_asset_key(self, dbt_resource_props):
        return super().get_asset_key(dbt_resource_props).with_prefix("eu")


def prepare(lab):
    """Write target/manifest.json, as the build of an image does."""
    Project(lab.directory).graph.write(str(lab.directory / "target" / "manifest.json"))


def add_target(lab, profiles_dir):
    """Write a profile that has a target `prod`, with a schema of its own."""
    profiles = yaml.safe_load((lab.directory / "profiles.yml").read_text())
    [profile] = profiles.values()
    profile["outputs"]["prod"] = {**profile["outputs"][profile["target"]], "schema": "prod"}
    (profiles_dir / "profiles.yml").write_text(yaml.safe_dump({"other": profile}))


def test_a_dbt_project_loads_from_its_manifest_alone_and_runs_in_its_target_under_the_users_keys(graph, tmp_path):
    lab = graph.lab
    lab.write("models/mart.sql", "select * from {{ ref('published_batch') }}")
    prepare(lab)
    project = DbtProject(lab.directory, profiles_dir=tmp_path, profile="other", target="prod")
    files = {path: path.stat().st_mtime_ns for path in lab.directory.rglob("*")}
    gate = build_definitions(project, translator=Prefixed(), upstream={"source_events": ["raw/load"]})
    assert {path: path.stat().st_mtime_ns for path in lab.directory.rglob("*")} == files

    @dbt_assets(manifest=project.manifest_path, exclude="tag:partition_gate", dagster_dbt_translator=Prefixed())
    def models(): ...

    @dg.asset(key=["raw", "load"])
    def load(): ...

    graph.definitions = dg.Definitions.merge(gate, dg.Definitions(assets=[models, load]))
    lineage = dg.AssetSelection.assets(["eu", "mart"]).upstream().resolve(graph.definitions.resolve_asset_graph())
    assert {"raw/load", "eu/landing/source_events", "eu/published_batch"} <= {key.to_user_string() for key in lineage}

    # The profile exists only where the code runs.
    add_target(lab, tmp_path)
    lab.deliver()
    assert graph.tick_and_run().success
    assert (lab.column("select count(*) from prod.published_batch"), lab.published()) == ([6], [])
    assert graph.colours(dg.AssetKey(["eu", "published_batch"])) == dict.fromkeys(TENANTS, "green")

    for arguments, message in [
        ((project, {"upstream": {"source_event": ["load"]}}), "Did you mean `source_events`"),
        ((project, {"upstream": {"source_events": "landing/source_events"}}), "another key"),
        ((DbtProject(lab.directory, target_path="nowhere"), {}), "There is no dbt manifest at"),
    ]:
        with pytest.raises(GateError, match=message):
            build_definitions(arguments[0], **arguments[1])


def test_a_sensor_neither_fails_nor_waits_for_the_live_run_of_a_feed_of_the_same_name(graph, tmp_path, monkeypatch):
    lab = graph.lab
    graph.declare(loader="tests.support.loaders:load")
    lab.deliver(but=["tenant_c"])
    graph.launch("judge")
    prepare(lab)
    add_target(lab, tmp_path)
    project = DbtProject(lab.directory, profiles_dir=tmp_path, profile="other", target="prod")
    other = build_definitions(project, translator=Prefixed())
    sensor, ticks = other.resolve_sensor_def("source_events_completions"), []

    def tick_in_mid_run(gaps):
        ticks.append(sensor.evaluate_tick(dg.build_sensor_context(instance=graph.instance, definitions=other)))
        ticks.append(graph.tick())
        ticks.append(
            [run.status.value for run in graph.instance.get_runs(dg.RunsFilter(job_name="source_events_recover"))]
        )

    monkeypatch.setattr("tests.support.loaders.load", tick_in_mid_run)
    recovery = graph.launch("recover")
    theirs, ours, statuses = ticks
    assert len(theirs.run_requests) == 1
    assert recovery.run_id in ours.skip_message
    assert statuses == ["STARTED"]


def test_on_sqlite_storage_each_publication_is_recorded_once(lab):
    with dg.instance_for_test() as instance:
        graph = DagsterLab(lab, instance)
        for day in ("2026-09-22", "2026-09-23"):
            lab.deliver(day, {"a": 1}, day)
            assert graph.tick_and_run().success
            runs = instance.get_runs_count()
            assert graph.tick_and_run() is None
            assert instance.get_runs_count() == runs
        assert [event.partition for event in graph.materializations()] == ["2026-09-23|a", "2026-09-22|a"]


def test_the_component_stands_beside_dbt_project_component_in_a_dg_project(lab, tmp_path):
    lab.declare(calendar=CALENDAR)
    lab.write("models/by_tenant.sql", "{{ config(tags=['by_tenant']) }} select * from {{ ref('published_batch') }}")
    lab.write("models/report.sql", "select * from {{ ref('by_tenant') }}")
    prepare(lab)
    shutil.copytree(lab.directory, tmp_path / "dbt", symlinks=True)
    (tmp_path / "pyproject.toml").write_text(
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "shop"\n'
        '[tool.dg.cli]\nsuppress_warnings = ["project_and_activated_venv_mismatch"]\n'
        "[tool.dg.cli.telemetry]\nenabled = false\n"
    )
    defs = tmp_path / "shop" / "defs"
    documents = [block.text for block in blocks_of("existing-dagster-project.md") if block.language == "yml"]
    for name, text in zip(("dbt", "gate"), documents, strict=True):
        component = yaml.safe_load(text.replace("orders", "source_events"))
        # Preparing it again would start dbt four times.
        component["attributes"] |= {"prepare_if_dev": False, "translation": {"key_prefix": "eu"}}
        (defs / name).mkdir(parents=True)
        (defs / name / "defs.yaml").write_text(yaml.safe_dump(component))
    (tmp_path / "shop" / "__init__.py").touch()
    (defs / "__init__.py").touch()
    (tmp_path / "shop" / "definitions.py").write_text(DEFINITIONS)
    scripts = sysconfig.get_path("scripts")
    environment = os.environ | {
        "PATH": os.pathsep.join([scripts, os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(orchestration.__file__).parents[2])]),
    }
    done = subprocess.run(["dg", "check", "defs"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    parents = json.loads((tmp_path / "parents.json").read_text())
    assert parents["eu/report"] == ["eu/by_tenant"]
    assert parents["eu/by_tenant"] == ["eu/published_batch"]
    assert parents["eu/landing/source_events"] == ["raw/load_source_events"]
    assert "eu/landing/source_events" in parents["eu/published_batch"]


DEFINITIONS = """
import json
from pathlib import Path

import dagster as dg


@dg.definitions
def defs():
    loaded = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
    nodes = loaded.resolve_asset_graph().asset_nodes
    parents = {node.key.to_user_string(): [key.to_user_string() for key in node.parent_keys] for node in nodes}
    Path("parents.json").write_text(json.dumps(parents))
    return loaded
"""

# Each of these was read in dagster-cloud 1.13.27, whose client implements the storage methods beneath it.
IN_DAGSTER_PLUS = {
    *("add_dynamic_partitions", "get_dynamic_partitions", "fetch_materializations", "get_status_by_partition"),
    *("get_run_by_id", "get_run_records", "get_runs_count", "create_run_for_job"),
    *("report_dagster_event", "report_run_failed", "wipe_asset_cached_status"),
    *("get_latest_planned_materialization_info", "get_latest_storage_id_by_partition", "event_log_storage"),
    *("store_event", "store_event_batch", "get_latest_asset_check_execution_by_key", "optimize_for_webserver"),
    *("fetch_observations", "all_instigator_state"),
}


@pytest.mark.parametrize("path", sorted(Path(orchestration.__file__).parent.glob("*.py")), ids=lambda path: path.name)
def test_only_internals_uses_private_api_and_nothing_uses_what_dagster_plus_lacks(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    called = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and ast.unparse(node.value).endswith(("instance", "_storage"))
    }
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert called <= IN_DAGSTER_PLUS
    assert not {name for name in imported if name.startswith(("sqlalchemy", "dagster_postgres"))}
    if path.name != "internals.py":
        assert {name for name in called if not getattr(getattr(dg.DagsterInstance, name), "_is_public", False)} == set()
        assert not {name for name in imported if name.startswith(("dagster.", "dagster_dbt."))}
