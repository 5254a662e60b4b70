"""Most tests replay what dbt compiled. This holds that way against dbt itself."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, SIGNED, feed_table
from tests.support.quick_dbt import quick_dbt, real_commands

pytestmark = pytest.mark.real_dbt

ODD = "it's {{ odd }} 100%"
SETTINGS = {"publish": "partition", "revisions": "latest"}
# Times, ids, and digests of bundles and of the times of rulings, which differ between any two runs.
_OF_ONE_RUN = re.compile(
    r"\d{8}T\d{6}Z-\w{8}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|\b[0-9a-f]{64}\b|\b[0-9a-f]{8}-[0-9a-f-]{27}"
    r"|\b[0-9A-F]{8}-[0-9A-F]{8}-\d+|\b\d+:\d+:[\d,]*|(?<=\"grounds\": \")\w+"
)


def live_a_week(lab, loaded_at):
    """Pass, refuse for each verdict, waive, revise, change the census and withdraw. Return each command's exit code."""
    lab.declare(**SETTINGS)
    lab.deliver()
    lab.deliver(ODD, day="2026-09-23", but=["tenant_b"])
    lab.deliver("twice", day="2026-09-24")
    lab.sql("update source_events set record_id = 'same' where batch_id = 'twice' and tenant_id = 'tenant_a'")
    lab.deliver("stale", day="2026-09-25")
    lab.land("undeclared", day="2026-09-26")
    # Fingerprints and digests cover these times, so they must be the same both ways.
    lab.sql(
        "update source_events set loaded_at = case batch_id when 'stale' then '2020-01-01'::timestamptz else %s end;"
        "update delivery_completion set completed_at = %s;"
        "update expected_partitions set manifest_created_at = %s, delivery_deadline = %s",
        *(loaded_at, loaded_at, loaded_at, loaded_at + timedelta(days=1)),
    )
    codes = [lab.cli("run").exit_code, lab.cli("run", "--batch", BATCH, "--audit-only").exit_code]
    codes.append(lab.cli("waive", "--batch", ODD, "--tenant", "tenant_b", "--expires", "1h", *SIGNED).exit_code)
    codes.append(lab.cli("run", "--batch", ODD).exit_code)
    lab.sql("alter table source_events add column note text")
    lab.declare(key=["record_id", "amount"], **SETTINGS)
    codes.append(lab.cli("run", "--batch", "twice").exit_code)
    codes.append(lab.cli("withdraw", "--batch", BATCH, *SIGNED).exit_code)
    return [*codes, lab.cli("sweep").exit_code]


def stored(lab):
    tables = lab.sql(
        "select oid::regclass::text, relname from pg_class where relkind = 'r'"
        " and relnamespace in ('analytics'::regnamespace, 'analytics_partition_gate'::regnamespace)"
    )
    return {
        name: sorted(_OF_ONE_RUN.sub("*", row) for row in lab.column(f"select to_jsonb(one)::text from {table} as one"))
        for table, name in tables
    }


def dbt_results(lab):
    """Return what the bundles keep of dbt's work: each node's status, count, message and compiled code."""
    kept = [
        [result.get(name) for name in ("unique_id", "status", "failures", "message", "compiled_code")]
        for path in (lab.directory / "evidence").rglob("dbt/*/*.json")
        for result in json.loads(path.read_text())["results"]
    ]
    return sorted(_OF_ONE_RUN.sub("*", json.dumps(one)) for one in kept)


def test_replaying_dbt_leaves_the_same_ledger_rows_and_evidence_as_running_it(open_lab):
    outcomes, commands, loaded_at = [], [], datetime.now(UTC) - timedelta(hours=1)
    for quick in (True, True, False):
        with quick_dbt(quick), open_lab() as lab:
            real_commands.clear()
            outcomes.append((live_a_week(lab, loaded_at), stored(lab), dbt_results(lab)))
            commands.append(dict(real_commands))

    _, (codes, tables, results), (real_codes, real_tables, real_results) = outcomes
    assert commands[1] == {} != commands[2]
    assert codes == real_codes and {0, 20} == set(codes)
    assert tables == real_tables and tables["published_batch"] and tables["finding"]
    assert results == real_results and any('"fail"' in one for one in results)


def test_a_kept_graph_has_the_settings_that_dbt_would_parse(lab):
    def landing():
        source = Project(lab.directory).graph.sources["source.my_project.landing.source_events"]
        return source.to_dict() | {"created_at": None}

    with quick_dbt():
        landing()
        lab.declare(timezone="Asia/Tokyo", **SETTINGS)
        real_commands.clear()
        kept = landing()
        assert not real_commands
    assert kept == landing()


def test_dbt_itself_runs_a_users_test(lab):
    lab.declare(feed_table(table={"columns": [{"name": "amount", "data_tests": ["not_null"]}]}))
    lab.deliver()
    with quick_dbt():
        assert lab.run(BATCH, "--audit-only")["rows_verdict"] == "pass"
        lab.sql("update source_events set amount = null")
        real_commands.clear()
        assert lab.run(BATCH, "--audit-only")["rows_verdict"] == "fail"
    assert real_commands["test"]
