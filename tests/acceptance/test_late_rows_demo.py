"""`demo late-rows` as a process, then the example that it leaves, in Dagster."""

import os
import re
import subprocess
import sys
from contextlib import closing
from unittest.mock import patch

import dagster as dg
import psycopg2
import pytest

from partition_gate_dagster.demo.definitions import example_definitions
from partition_gate_dagster.demo.workspace import Workspace
from partition_gate_dagster.orchestration.loaded_project import load_project

STAGING = dg.AssetKey("stg_shipment_events")


def sql(statement):
    with closing(psycopg2.connect()) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("late rows") / "demo")
    command = [sys.executable, "-m", "partition_gate_dagster", "demo", "late-rows", "--dir", workspace.directory]
    try:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        with patch.dict(os.environ):
            yield done.stdout, workspace.start()
    finally:
        workspace.reset()


def test_the_demo_loses_rows_under_a_green_dbt_then_diagnoses_and_repairs_them(played):
    told, _ = played
    assert told.count("dbt build: 3 success, 4 pass") == 2
    assert "The loss fits an event-time watermark: 4,800 of 4,800" in told
    assert re.search(r"unsafe +stg_shipment_events", told)
    assert "dbt wrote 4,800 rows to stg_shipment_events" in told
    delivered = sql("select count(distinct shipment_id) from freight.shipment_events where event_type = 'delivered'")
    assert f"{delivered - 1200:,} before, {delivered:,} after" in told


def test_the_asset_check_warns_and_the_job_repairs(played):
    _, project = played
    lost = sql("""
        with lost as (
            delete from analytics.stg_shipment_events where event_timestamp::date = current_date - 3 returning 1
        ) select count(*) from lost""")
    example = example_definitions(load_project(project.directory))
    models = [asset for asset in example.assets if STAGING in getattr(asset, "keys", ())]
    check = dg.AssetSelection.checks(dg.AssetCheckKey(STAGING, "holds_every_raw_event"))
    checking = dg.Definitions(models, jobs=[dg.define_asset_job("check", check)], resources=example.resources)
    (evaluation,) = checking.resolve_job_def("check").execute_in_process().get_asset_check_evaluations()
    assert (evaluation.passed, evaluation.severity) == (False, dg.AssetCheckSeverity.WARN)

    job = example.resolve_job_def("repair_late_rows")

    def run(**config):
        return job.execute_in_process({"ops": {"merge_missing_keys": {"config": config}}}, raise_on_error=False)

    def facts(result):
        (observed,) = result.asset_observations_for_node("merge_missing_keys")
        return observed.metadata["missing_rows"].value, observed.metadata["rows_written"].value

    assert not run(models=["stg_shipments"]).success
    assert facts(run(dry_run=True)) == (lost, 0)
    repaired = run()
    assert facts(repaired) == (0, lost)
    rebuilt = [event.asset_key.path[-1] for event in repaired.get_asset_materialization_events()]
    assert rebuilt == ["stg_shipment_events", "int_shipment_lifecycle", "fct_shipments"]
