"""The published table follows its landing table's columns where nothing is lost, and otherwise says how."""

import re
from itertools import permutations

import pytest

from partition_gate_dagster.ledger.catalog import as_now_named, columns_of
from partition_gate_dagster.ledger.column_types import widens
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.fingerprint import row_hash
from tests.support.lab import BATCH, SIGNED, reasons

READERS = """
create view analytics."My stg" with (security_barrier) as
    select record_id, amount, E'it''s  a\\n\\\\ line' as note from published_batch;
create view analytics.mart as select sum(amount) as total from "My stg";
create view analytics.today as select record_id from published_batch_current;
create materialized view analytics.kept as select record_id, amount from published_batch;
create unique index by_record on kept (record_id);
comment on view mart is 'Totals'; comment on column mart.total is 'In cents';
grant select on "My stg" to analyst with grant option; grant select (total) on mart to public;
grant usage, create on schema analytics to analyst; alter view today owner to analyst;
create policy small on published_batch as restrictive for select to analyst using (record_id <> '');
alter default privileges in schema analytics grant select on tables to public;
"""
DESCRIBED = """
select relname, relowner, reloptions, coalesce(relacl, acldefault('r', relowner))::text, obj_description(oid),
    array(select (attname, attacl, col_description(oid, attnum))::text from pg_attribute
        where attrelid = oid order by attnum),
    (select array_agg((policyname, permissive, roles, cmd)::text) from pg_policies where tablename = relname)
from pg_class where relnamespace = 'analytics'::regnamespace and relname !~ '_visible' order by relname
"""


@pytest.fixture
def published(lab):
    lab.sql(
        "drop role if exists analyst; create role analyst;"
        "alter table source_events alter amount type integer, alter record_id type varchar(30)"
    )
    lab.deliver()
    batch = lab.run()
    yield lab.directory / batch["evidence"]
    lab.sql("drop owned by analyst cascade; drop role analyst")


def type_of(lab, column):
    query = "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = %s::regclass and attname = %s"
    return next(iter(lab.column(query, "published_batch", column)), None)


def scripts(batch):
    assert batch["final_decision"] == "UNKNOWN"
    assert batch["problems"][0].isprintable()
    return re.findall(r"`(begin;.*?commit;)`", batch["problems"][0])


def test_a_widened_column_is_followed_and_all_that_reads_it_stays_as_it_was(lab, published):
    lab.sql(READERS)
    before, written = lab.sql(DESCRIBED), lab.published("(record_id::text, _publication_id)")
    lab.sql("alter table source_events alter amount type bigint, alter record_id type text")
    lab.deliver("large", {"tenant_a": 1}, "2026-01-01")
    lab.sql("update source_events set amount = 5000000000 where batch_id = 'large'")

    assert lab.run()["publication"]["partitions_written"] == 0
    assert lab.run("large")["final_decision"] == "PUBLISH"
    assert (type_of(lab, "amount"), type_of(lab, "record_id")) == ("bigint", "text")
    assert lab.sql(DESCRIBED) == before
    assert lab.sql("select total, (select count(*) from kept) from mart") == [(5000000090, 6)]
    assert lab.published("(record_id, _publication_id)")[:6] == written


def test_history_and_withdrawals_are_still_recognised_after_a_widening(lab, published):
    lab.deliver("wrong", {"tenant_a": 1}, "2026-01-02")
    lab.run("wrong")
    lab.cli("withdraw", "--batch", "wrong", *SIGNED)
    lab.sql("alter table source_events alter amount type numeric(20, 2)")
    lab.deliver("next", day="2026-01-01")
    lab.run("next")

    assert lab.cli("verify", published, "--against-ledger").exit_code == 0
    assert BATCH not in lab.judge(command="sweep")
    assert reasons(lab.run("wrong")) == {("tenant_a", "WITHDRAWN")}
    lab.sql("update source_events set amount = amount + 0.01 where batch_id <> 'next'")
    assert {name: one["final_decision"] for name, one in lab.judge(command="sweep").items()} == {
        BATCH: "PUBLISH",
        "wrong": "PUBLISH",
    }


def test_a_failed_publication_leaves_the_columns_and_views_as_they_were(lab, published):
    lab.sql(READERS + "alter table published_batch add constraint no_d check (tenant_id <> 'tenant_d')")
    before = lab.sql(DESCRIBED)
    lab.sql("alter table source_events alter amount type bigint, add channel text")
    lab.deliver("next", {"tenant_d": 1})

    assert "changed nothing" in lab.run("next")["problems"][0]
    assert (lab.sql(DESCRIBED), type_of(lab, "amount")) == (before, "integer")


def test_a_new_column_of_a_domain_is_null_in_the_rows_that_went_out_before_it(lab, published):
    lab.sql(
        "create domain code as varchar(5) not null default 'pos'; create domain channel as code check (value <> '');"
        "alter table source_events add channel channel"
    )
    lab.deliver("next", {"tenant_a": 1}, "2026-01-01")
    batch = lab.run("next")

    assert (lab.published("channel"), type_of(lab, "channel")) == (["pos", *[None] * 6], "character varying(5)")
    assert lab.column("select count(channel) from published_batch_current") == [0]
    assert lab.cli("verify", lab.directory / batch["evidence"], "--against-ledger").exit_code == 0
    assert list(lab.judge(command="sweep")) == [BATCH]
    assert (lab.published("channel"), lab.judge(command="sweep")) == (["pos"] * 7, {})


@pytest.mark.parametrize(
    ("change", "said", "views_left"),
    [
        ("alter amount type smallint", "is integer in analytics.published_batch, but smallint", True),
        ("rename amount to cents", "If it was renamed to cents", True),
        ("drop amount", "Then make .*view analytics.mart.* again", False),
    ],
)
def test_a_change_that_may_lose_values_is_refused_with_statements_that_work(lab, published, change, said, views_left):
    lab.sql(READERS + f"alter table source_events {change}")
    before = lab.sql("table published_batch")
    batch = lab.run()
    assert re.search(said, batch["problems"][0])
    assert lab.sql("table published_batch") == before

    lab.sql(scripts(batch)[0])
    assert lab.run()["publication"]["partitions_written"] == 0
    assert len(lab.sql("table published_batch_current")) == 6
    if views_left:
        assert lab.column('select distinct note from "My stg"') == ["it's  a\n\\ line"]


def test_a_widening_that_the_gate_may_not_make_is_refused_with_statements_that_work(lab, published, monkeypatch):
    lab.sql(
        "drop schema analytics, analytics_partition_gate cascade; alter role analyst login password 'least';"
        "grant create on database lab to analyst; grant usage on schema landing to analyst;"
        "grant select on all tables in schema landing to analyst"
    )

    def run_as_analyst():
        with monkeypatch.context() as patch:
            patch.setenv("PGUSER", "analyst")
            patch.setenv("PGPASSWORD", "least")
            return lab.run()

    run_as_analyst()
    lab.sql(
        "create view analytics.stg as table published_batch; alter table source_events alter amount type bigint;"
        "create trigger same before update of amount on published_batch"
        " for each row execute function suppress_redundant_updates_trigger()"
    )
    batch = run_as_analyst()
    assert "view analytics.stg belongs to role gate; trigger same on table" in batch["problems"][0]
    lab.sql("drop trigger same on published_batch;" + scripts(batch)[0])
    assert run_as_analyst()["final_decision"] == "PUBLISH"


def test_a_view_that_cannot_take_the_wider_type_stops_the_publication(lab, published):
    lab.sql(
        "create view analytics.due as select business_date + amount from published_batch;"
        "alter table source_events alter amount type bigint"
    )
    batch = lab.run()
    assert "operator does not exist: date + bigint" in batch["problems"][0]
    assert "create view analytics.due" in scripts(batch)[0]
    assert len(lab.sql("table due")) == 6


def test_an_empty_table_follows_any_change(lab):
    lab.dbt("run", "--select", "published_batch")
    lab.sql(
        "create view analytics.stg as select amount from published_batch; alter table source_events add old text;"
        "alter table published_batch add old text"
    )
    lab.cli("run")
    lab.sql("alter table source_events alter amount type text, drop old")
    lab.deliver()
    assert lab.run()["final_decision"] == "PUBLISH"
    assert (set(lab.column("table stg")), type_of(lab, "old")) == ({"10", "20"}, None)
    assert len(lab.sql("table published_batch_current")) == 6


# Each type's extremes, spelt as PostgreSQL prints the type.
EXTREMES = {
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "numeric(5,2)": ["999.99", "NaN"],
    "numeric(10,0)": ["-9999999999", "NaN"],
    "numeric(12,3)": ["999999999.999"],
    "numeric": ["1e30", "0.00001"],
    "real": ["0.1", "3.4028235e38", "1e-45", "NaN", "-Infinity", "0"],
    "double precision": ["1e300", "1e-300", "1.0000000000000002"],
    "character varying(2)": ["a "],
    "character varying(3)": ["abc"],
    "text": ["abcd"],
    "timestamp(0) with time zone": ["2000-01-01 00:00:01Z"],
    "timestamp with time zone": ["2000-01-01 00:00:00.000001Z"],
    "timestamp without time zone": ["2000-01-01"],
}


def test_a_widening_keeps_every_value_and_its_hash_and_no_wider_value_passes_for_an_old_one(lab):
    pairs = [pair for pair in permutations(EXTREMES, 2) if widens(*pair)]
    assert len(pairs) == 20
    with Database(Project(lab.directory).profile) as db:
        for old, new in pairs:
            values = [*EXTREMES[old], None]
            lab.sql(f"drop table if exists t; create table t as select unnest(%s::text[])::{old} as v", values)
            covered, shown = columns_of(db, Sql("landing.t")), lab.column("select v::text from t")
            hashes = lab.column(f"select {row_hash(covered)} from t")
            lab.sql(f"alter table t alter v type {new}")
            assert lab.column(f"select v::{old}::text from t") == shown, (old, new)
            lab.sql(f"insert into t select unnest(%s::text[])::{new}", EXTREMES[new][:1])
            *same, wider = lab.column(
                f"select {row_hash(as_now_named(covered, columns_of(db, Sql('landing.t'))))} from t"
            )
            assert (same, wider in hashes) == (hashes, False), (old, new)
