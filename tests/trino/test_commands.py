"""The commands on Trino. Each test takes the lake as the one before left it, because a gate run is costly here."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support import loaders
from tests.support.lab import BATCH, DAY, SIGNED, reasons
from tests.trino.lake import lake_table

SETTINGS = {
    "publish": "partition",
    "overlap": "replace",
    "totals": {"declared_amount": "amount"},
    "loader": "tests.support.loaders:load",
}
ODD = "o'hare; \\ é"
LINES = f"""tenant_id,business_date,expected_row_count,declared_amount
tenant_a,{DAY},2,30
{ODD},{DAY},2,30
zero,{DAY},0,0
"""


@pytest.fixture(scope="module")
def lake(open_lake):
    with open_lake() as opened:
        opened.declare(**SETTINGS)
        opened.land(tenants={"tenant_a": 2})
        opened.land("old", {"tenant_a": 1, "gone": 1}, "2026-01-01")
        opened.ship("source_events")
        yield opened


def succeed(lake, *arguments):
    done = lake.cli(*arguments)
    assert done.exit_code == 0, done
    return done


def test_doctor_asks_for_the_control_tables_that_init_creates(lake):
    assert "init --create-control-tables" in lake.cli("doctor").stdout
    assert len(succeed(lake, "init", "--create-control-tables", "--json").json["created"]) == 2
    assert "Trino 434" in succeed(lake, "doctor").stdout


def test_a_manifest_is_loaded_once_and_a_completion_recorded(lake):
    lake.write("manifest.csv", LINES)
    load = ("manifest", "load", lake.directory / "manifest.csv", "--batch", BATCH, "--revision", "r1", "--json")
    assert [succeed(lake, *load).json["batches"][0]["written"] for _ in range(2)] == [True, False]
    assert sorted(lake.trino("select tenant_id, allow_empty, declared_amount from landing.expected_partitions")) == [
        (ODD, False, 30),
        ("tenant_a", False, 30),
        ("zero", True, 0),
    ]
    succeed(lake, "complete", "--batch", BATCH, "--revision", "r1", "--tenant", "zero", "--date", DAY, "--rows", 0)
    succeed(lake, "authorize", "--batch", BATCH, "--revision", "r1", *SIGNED)


def test_what_passes_goes_out_and_its_evidence_names_the_snapshot(lake):
    batch = lake.run()
    assert {tenant for tenant, _ in reasons(batch)} == {ODD}
    assert lake.published() == lake.landed(where=f"batch_id = '{BATCH}'")
    assert lake.states(BATCH) == {"tenant_a": "published", ODD: "held", "zero": "published"}
    run = json.loads(Path(batch["evidence"], "run.json").read_text())
    assert f"landing.source_events@{lake.snapshots('landing.source_events')[-1]}" in run["snapshot"]
    assert "ARRAY['_gate_business_date']" in lake.trino("show create table analytics.published_batch")[0][0]
    assert "tenant_a" in lake.cli("status", "--from", DAY, "--to", DAY).stdout
    succeed(lake, "report", "--output", lake.directory / "report.html")


def test_recover_calls_the_loader_and_the_table_follows_a_new_column(lake, monkeypatch):
    load = loaders.load
    monkeypatch.setattr(loaders, "load", lambda gaps: (load(gaps), lake.ship("source_events")))
    lake.sql("alter table source_events add column note text")
    batch = succeed(lake, "recover", "--json").json["batches"][0]
    assert lake.published("record_id, note") == lake.landed("record_id, note", f"batch_id = '{BATCH}'")
    assert (batch["publication"]["rows_written"], batch["publication"]["rows_removed"]) == (2, 0)
    verify = ("verify", batch["evidence"], "--against-ledger", "--json")
    assert succeed(lake, *verify).json["partitions_compared"] == 3
    lake.trino("update analytics.published_batch set amount = 30 - amount where tenant_id = 'tenant_a'")
    assert "are not the judged ones" in lake.cli(*verify).json["damage"][0]


def test_sweep_finds_changed_rows_and_a_waiver_lets_them_out(lake):
    lake.trino("update landing.source_events set amount = -amount where amount = 20 and tenant_id = 'tenant_a'")
    assert reasons(lake.judge(command="sweep")[BATCH]) == {("tenant_a", "CONTROL_TOTAL_MISMATCH")}
    succeed(lake, "waive", "--batch", BATCH, *SIGNED, "--expires", "1h")
    assert lake.run()["final_decision"] == "PUBLISH"
    assert (f"{BATCH}/tenant_a/2", Decimal(-20)) in lake.published()
    assert lake.states(BATCH)["tenant_a"] == "waived"
    lake.assert_the_ledger_agrees()


def test_history_is_adopted_but_for_a_tenant_that_was_erased(lake):
    succeed(lake, "erase", "--tenant", "tenant_a", *SIGNED)
    succeed(lake, "adopt", "--to", "2026-01-31", *SIGNED)
    assert lake.published() == lake.landed(where="tenant_id <> 'tenant_a'")
    assert (lake.states("old"), set(lake.states(BATCH))) == ({"gone": "adopted"}, {ODD, "zero"})
    succeed(lake, "prune", "--older-than", "1s")
    lake.assert_the_ledger_agrees()


def test_a_table_that_was_rolled_back_is_noticed_and_filled_again(lake):
    earlier = lake.snapshots("analytics.published_batch")[1]
    lake.trino(f"call system.rollback_to_snapshot('analytics', 'published_batch', {earlier})")
    assert "out of step" in lake.cli("run", "--batch", BATCH, "--json").json["notices"][0]
    assert lake.published() == lake.landed(where=f"tenant_id <> 'tenant_a' and batch_id = '{BATCH}'")
    lake.assert_the_ledger_agrees()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"delivery": "shop"}, "no transaction over several tables"),
        ({"key_scope": "feed"}, "Iceberg has no index"),
        ({"fallback": "3d"}, "`_current`"),
        ({"ledger_target": None}, "the ledger needs PostgreSQL"),
        ({"ledger_target": "lake"}, "needs `type: postgres`"),
        ({"totals": {"declared_amount": "cast(amount as double)"}}, "cannot sum exactly"),
        ({"tenant": "tenant_idd"}, "Did you mean `tenant_id`"),
        ({"table": {"identifier": "a_view"}}, "not an Iceberg table"),
    ],
)
def test_what_trino_cannot_give_is_refused_with_the_reason(lake, settings, said):
    lake.trino("create or replace view landing.a_view as select * from landing.source_events")
    lake.declare(lake_table(**SETTINGS | settings))
    done = lake.cli("run")
    assert (done.exit_code, said in done.stderr) == (2, True), done
