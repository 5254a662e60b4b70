"""The upkeep of a published table. Each test takes the lake as the one before left it."""

import re
from pathlib import Path

import pytest

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, SIGNED, reasons

HOW_TO = (Path(__file__).parents[2] / "docs/how-to/trino.md").read_text()


def checks(lake):
    return {check["name"]: check for check in lake.cli("doctor", "--json").json["checks"]}


@pytest.fixture(scope="module")
def lake(open_lake):
    with open_lake() as opened:
        opened.sql("alter table source_events add column units integer default 7")
        opened.deliver()
        opened.ship()
        assert opened.run()["final_decision"] == "PUBLISH"
        yield opened


def test_a_widened_column_is_followed_and_withdrawn_rows_stay_out(lake):
    lake.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_c", *SIGNED)
    lake.sql("alter table source_events alter column units type bigint")
    lake.deliver("later", {"tenant_a": 1}, "2026-09-25")
    lake.ship()
    lake.trino("alter table landing.source_events alter column amount set data type decimal(20,2)")
    lake.trino("update landing.source_events set units = 5000000000 where batch_id = 'later'")
    batches = lake.judge("--batch", BATCH, "--batch", "later")
    assert (reasons(batches[BATCH]), reasons(batches["later"])) == ({("tenant_c", "WITHDRAWN")}, set())
    assert lake.published("units, typeof(amount)") == lake.landed("units, typeof(amount)", "tenant_id <> 'tenant_c'")


def test_the_status_table_is_written_even_if_the_command_then_fails(lake):
    def fail(_):
        raise RuntimeError("the caller's own")

    lake.expect("owed", {"tenant_a": 1}, "2026-09-26", due_in="-1 hour")
    lake.ship("expected_partitions")
    # As the release made it.
    lake.trino("alter table analytics.published_batch_status drop column usual_row_count")
    project = Project(lake.directory)
    with pytest.raises(RuntimeError, match="caller's own"):
        run_gate(project, project.feed(), Request(batch_ids=("owed",)), on_sealed=fail)
    assert lake.states("owed") == {"tenant_a": "held"}
    assert lake.trino("select count(usual_row_count) from analytics.published_batch_status") == [(0,)]


def test_the_recipe_destroys_the_files_that_held_erased_rows(lake):
    tables = ("analytics.published_batch", "analytics.published_batch_status")
    held = [lake.trino(f"select distinct \"$path\" from {table} where tenant_id = 'tenant_b'") for table in tables]
    files = [Path(path.removeprefix("file:")) for paths in held for (path,) in paths]
    assert lake.cli("erase", "--tenant", "tenant_b", *SIGNED).exit_code == 0
    before = lake.published()
    assert all(held) and all(path.exists() for path in files)
    [recipe] = re.findall(r"## Destroy erased rows.*?```sql\n(.*?)```", HOW_TO, re.S)
    for table in tables:
        lake.trino(*recipe.replace("analytics.published_orders", table).strip("; \n").split(";"))
    assert [path for path in files if path.exists()] == []
    assert lake.published() == before


def test_rows_of_an_erased_tenant_that_were_put_in_by_hand_go_too(lake):
    lake.trino("insert into analytics.published_batch (tenant_id) values 'tenant_b', 'another'")
    assert lake.cli("erase", "--tenant", "tenant_b", *SIGNED).exit_code == 0
    assert lake.trino("select tenant_id from analytics.published_batch where _gate_batch_id is null") == [("another",)]


def test_a_table_that_another_ledger_publishes_is_refused(lake):
    [(definition,)] = lake.trino("show create table analytics.published_batch")
    comment = re.search(r"COMMENT ('.*')", definition)[1]
    lake.trino(f"comment on table analytics.published_batch is {comment.replace('lake_analytics', 'lake_prod')}")
    lake.trino("delete from analytics.published_batch_status")
    done = lake.cli("run")
    assert lake.states(BATCH) == {}
    assert (done.exit_code, "belongs to the ledger in schema lake_prod_partition_gate" in done.stderr) == (2, True)


def test_doctor_finds_a_catalog_that_refuses_to_drop(lake):
    assert checks(lake)["scratch tables"]["status"] == "ok"
    [trial] = {re.search(r"gate_\w+_trial", text)[0] for text in lake.queries("_trial").values()}
    # Trino's rules cannot allow a create and refuse its drop, so the table is there already.
    lake.trino(f"create table analytics.{trial} (line varchar)")
    with lake.refusing_drops():
        check = checks(lake)["scratch tables"]
    assert (check["status"], "drop-with-purge" in check["fix"]) == ("fail", True)
