"""A published table that is partitioned by business date."""

import re
from datetime import date
from pathlib import Path

import psycopg2
import pytest

from partition_gate_dagster.warehouses.postgres.children import Span, missing_spans
from tests.support.lab import BATCH, SIGNED

PAGE = (Path(__file__).parents[2] / "docs/how-to/partitioned-table.md").read_text()
MODEL = "models/partition_gate/published_batch.sql"


def ask_for(lab, period="month", also=""):
    [line] = re.findall(r"```jinja\n(.*?)```", PAGE, re.DOTALL)
    lab.write(MODEL, (lab.directory / MODEL).read_text() + line.replace("month", period) + also)


def children(lab):
    return dict(lab.sql("select tableoid::regclass::text, count(*) from published_batch group by 1"))


@pytest.fixture
def reader(lab):
    lab.sql("create role reader; create schema analytics; grant usage on schema analytics to reader")
    yield lambda query: lab.column(f"set role reader; {query}")
    lab.sql("drop owned by reader cascade; drop role reader; drop publication if exists everything")


def test_a_new_child_fills_its_period_up_to_its_neighbours():
    def span(start, end):
        return Span(date.fromisoformat(start), date.fromisoformat(end))

    days = [date(2026, 12, 31), date(2026, 9, 22), date(2026, 9, 23), date(2026, 9, 1)]
    existing = [span("0001-01-01", "2026-09-10"), span("2026-09-25", "2026-09-26")]
    assert missing_spans(days, existing, "month") == [
        span("2026-09-10", "2026-09-25"),
        span("2026-12-01", "2027-01-01"),
    ]
    assert missing_spans(days, [], "year") == [span("2026-01-01", "2027-01-01")]
    assert missing_spans(days[:1], existing, "day") == [span("2026-12-31", "2027-01-01")]


def test_the_gate_creates_the_children_and_takes_back_and_mends_rows_in_them(lab):
    ask_for(lab)
    lab.declare()
    lab.deliver()
    lab.deliver("august", day="2026-08-31")
    assert lab.cli("run").exit_code == 0
    assert children(lab) == {"published_batch_20260801": 6, "published_batch_20260901": 6}

    lab.sql("alter table source_events add channel text, alter batch_id type varchar")
    lab.sql("create table backup as table published_batch")
    lab.cli("withdraw", "--batch", "august", "--tenant", "tenant_a", *SIGNED)
    lab.cli("erase", "--tenant", "tenant_b", *SIGNED)
    assert children(lab) == {"published_batch_20260801": 2, "published_batch_20260901": 4}
    lab.sql("truncate published_batch; insert into published_batch table backup")
    lab.sql("alter table published_batch detach partition published_batch_20260901")
    assert "out of step" in lab.cli("run", "--json").json["notices"][0]
    assert children(lab) == {"published_batch_20260801": 2, "published_batch_20260901_2": 4}
    assert lab.published("channel") == [None] * 6

    lab.deliver("undated", {"tenant_c": 1}, "2026-10-01")
    lab.land("undated", {"tenant_a": 1}, None)
    lab.run("undated")
    lab.cli("waive", "--batch", "undated", "--expires", "1h", *SIGNED)
    assert lab.run("undated")["final_decision"] == "PUBLISH"
    assert {"published_batch_default": 1, "published_batch_20261001": 1}.items() < children(lab).items()
    assert lab.dbt("run", "--full-refresh").success
    assert len(lab.published()) == 8


def test_grants_row_security_and_replication_hold_for_every_child(lab, reader):
    ask_for(lab, "day", "{{ config(grants={'select': ['reader']}) }}")
    lab.sql("alter default privileges in schema analytics grant select on tables to reader")
    lab.deliver()
    lab.run()
    lab.sql(
        "alter table published_batch enable row level security;"
        "create policy own on published_batch using (tenant_id = 'tenant_a');"
        "create publication everything for table published_batch with (publish_via_partition_root)"
    )
    lab.deliver("next", day="2026-09-23")
    lab.run("next")

    assert reader("select tenant_id from published_batch") == ["tenant_a"] * 4
    assert set(reader("select tenant_id from published_batch_status")) == {"tenant_a"}
    for child in ("published_batch_20260922", "published_batch_20260923"):
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            reader(f"table {child}")
        lab.sql(f"grant select on {child} to reader")
        assert reader(f"table {child}") == []
    assert lab.cli("erase", "--tenant", "tenant_a", *SIGNED).exit_code == 0
    assert (len(lab.published()), reader("table published_batch")) == (8, [])


def test_a_table_is_converted_as_the_manual_says(lab, reader):
    lab.write("models/stg.sql", "select * from {{ ref('published_batch') }}")
    lab.deliver()
    evidence = lab.directory / lab.run()["evidence"]
    lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    lab.dbt("run")
    before = lab.sql("table published_batch"), lab.states()
    ask_for(lab, "year", "{{ config(grants={'select': ['reader']}) }}")
    assert "how to convert it" in lab.cli("run", "--json").json["notices"][0]

    [statements] = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    lab.sql(statements.replace("published_orders", "published_batch"))
    assert lab.dbt("run", "--select", "published_batch+").success
    assert lab.cli("run", "--json").json["notices"] == []
    assert (lab.sql("table published_batch"), lab.states()) == before
    assert lab.cli("verify", evidence, "--against-ledger").exit_code == 0

    lab.deliver("october", day="2026-10-02")
    lab.run("october")
    assert children(lab) == {"published_batch_history": 4, "published_batch_20261001": 6}
    assert (len(lab.sql("table stg")), len(reader("table published_batch_current"))) == (10, 6)


def test_a_period_that_does_not_exist_is_refused(lab):
    ask_for(lab, "monthly")
    done = lab.cli("run")
    assert (done.exit_code, MODEL in done.stderr, "Did you mean `month`?" in done.stderr) == (2, True, True)
