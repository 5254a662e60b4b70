"""`doctor` names each fault with its fix, and the fix works."""

import os
import re
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from partition_gate_dagster.onboarding import index_checks, table_checks
from tests.support.lab import feed_table
from tests.support.programs import free_port, pgbouncer


def faults(lab, exit_code):
    done = lab.cli("doctor", "--json")
    found = [check for check in done.json["checks"] if check["status"] != "ok"]
    assert done.exit_code == exit_code, found
    assert all(check["fix"] for check in found)
    return found


def test_what_weakens_the_gate_is_a_warning_until_it_is_fixed(lab, monkeypatch):
    lab.expect()
    lab.sql("alter table source_events alter loaded_at type timestamp")
    lab.sql("alter table delivery_completion drop producer_complete")
    lab.declare(key=None, evidence="memory://audit")
    monkeypatch.setattr(table_checks, "MOST_DAGSTER_KEYS", 400)
    found = {check["name"]: check for check in faults(lab, 0)}
    assert found.keys() == {"load time", "batch index", "key", "optional columns", "Dagster keys", "due_every"}
    assert "4 tenants by 365 days make 1,460 keys" in found["Dagster keys"]["detail"]
    assert lab.column("select nspname from pg_namespace where nspname like 'analytics%'") == []

    for name in ("batch index", "optional columns"):
        lab.sql(found[name]["fix"].partition(";")[0])
    lab.sql("create view events as select * from source_events")
    table = feed_table(
        table={"identifier": "events"}, due_every="26h", calendar=re.search(r"\d+d", found["Dagster keys"]["fix"])[0]
    )
    table["config"] |= yaml.safe_load(found["load time"]["fix"].partition(": ")[2].rstrip("."))
    lab.declare(table)
    assert faults(lab, 0) == []


def test_it_names_the_index_that_finds_corrections_and_a_feed_with_a_typo(lab, monkeypatch):
    def index_faults(exit_code=0):
        return {check["name"]: check["fix"] for check in faults(lab, exit_code) if check["name"].endswith("index")}

    lab.sql("create index on source_events (batch_id)")
    fix = 'create index concurrently on landing.source_events ("batch_id", "loaded_at");'
    assert index_faults() == {"load index": fix}
    lab.sql(fix)
    assert index_faults() == {}

    table = feed_table()
    table["config"]["loaded_at_field"] = "loaded_at + interval '1 second'"
    lab.declare(table)
    assert index_faults() == {}
    monkeypatch.setattr(index_checks, "MOST_ROWS_TO_SCAN", 0)
    assert index_faults()["load index"].startswith("Store the value of `loaded_at_field` in a column")

    lab.add_items()
    sources = lab.directory / "models/sources.yml"
    sources.write_text(sources.read_text().replace("publish_as: published_items", "publish_ass: published_items"))
    [typo] = (check for check in faults(lab, 1) if check["status"] == "fail")
    assert (typo["feed"], "unknown key `publish_ass`" in typo["detail"]) == ("items", True)


@pytest.mark.parametrize("time_type", ["timestamp", "timestamptz"])
def test_its_fixes_for_a_loaders_table_work_as_written(lab, time_type):
    lab.sql(f"alter table source_events add sold_at {time_type}, add _fivetran_deleted boolean")
    table = feed_table(batch=None, business_date="sold_at::date", due_every="26h")
    table["config"]["loaded_at_field"] = "sold_at"
    lab.declare(table)
    fixes = {check["name"]: check["fix"] for check in faults(lab, 0)}
    assert fixes["event time"].startswith("Set loaded_at_field: loaded_at in")
    assert fixes["deleted"].startswith("Set partition_gate.deleted: _fivetran_deleted in")

    statement, _, setting = fixes["batch index"].partition(";")
    lab.sql(statement)
    day = yaml.safe_load(re.search("business_date: (.*) in", setting)[1]) if setting else "sold_at::date"
    lab.declare(batch=None, business_date=day, due_every="26h", deleted="_fivetran_deleted")
    assert faults(lab, 0) == []


def test_the_grants_that_it_asks_for_are_enough_to_publish(lab, monkeypatch):
    lab.deliver()
    lab.sql("drop role if exists newcomer; create role newcomer login password 'hush'")
    lab.sql("alter table source_events enable row level security")
    newcomer = {"PGUSER": "newcomer", "PGPASSWORD": "hush"}
    administrator = {name: os.environ[name] for name in newcomer}

    def become(role):
        for name, value in role.items():
            monkeypatch.setenv(name, value)

    for name, statement in (("privileges", "As an administrator: (.*)"), ("row security", "`(create policy.*)`")):
        become(newcomer)
        fixes = [re.search(statement, check["fix"])[1] for check in faults(lab, 1) if check["name"] == name]
        become(administrator)
        lab.sql("".join(fixes))
    become(newcomer)
    assert lab.run()["final_decision"] == "PUBLISH"


def test_a_purge_is_seen_until_the_retention_covers_it(lab):
    def advice():
        return [check["fix"] for check in faults(lab, 0) if check["name"] == "retention"]

    for age in (31, 30, 29):
        lab.deliver(f"{age} days old", day=datetime.now(UTC).date() - timedelta(age))
    lab.judge()
    lab.sql("delete from source_events where tenant_id = 'tenant_a'")
    assert advice() == []

    lab.sql("delete from source_events where batch_id = '31 days old'")
    lab.declare(landing_retention="90d")
    assert "landing_retention" in (fix := advice()[0])
    assert re.search(r"\d+d", fix)[0] == "30d"
    lab.declare(landing_retention="30d")
    assert advice() == []


def test_what_stops_the_gate_is_a_failure_and_hides_no_other(lab, monkeypatch):
    def failures():
        return {check["name"]: check["detail"] for check in faults(lab, 1) if check["status"] == "fail"}

    lab.sql("alter table expected_partitions alter allow_empty type date using null")
    assert "has allow_empty as date, which cannot be read as boolean" in failures()["columns"]
    lab.sql("alter table source_events rename tenant_id to tenant")
    assert "has no column `tenant_id`" in failures()["columns"]

    lab.write("evidence", "a file")
    lab.write("vendor/partition_gate/macros/old.sql", "")
    monkeypatch.setenv("PGPORT", str(free_port()))
    assert failures().keys() == {"dbt package", "connection", "evidence"}


@pytest.mark.parametrize(("mode", "status"), [("transaction", "fail"), ("session", "ok")])
def test_a_transaction_pooler_is_a_failure(lab, monkeypatch, mode, status):
    with pgbouncer(mode) as port:
        monkeypatch.setenv("PGPORT", str(port))
        done = lab.cli("doctor", "--json")
    [check] = [check for check in done.json["checks"] if check["name"] == "connection"]
    assert (check["status"], done.json["ok"]) == (status, mode == "session")
    assert ("transaction pooler" in check["detail"]) == (mode == "transaction")


def test_a_password_whose_variable_is_not_set_is_explained(lab):
    profile = (lab.directory / "profiles.yml").read_text()
    lab.write("profiles.yml", profile.replace("'PGPASSWORD', ''", "'NOWHERE'"))
    assert {"profile", "connection"} <= {check["name"] for check in faults(lab, 1)}
    assert not list(lab.directory.glob(".doctor*"))
