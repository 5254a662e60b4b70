"""What other catalogs and clusters do differently, as far as Trino 434 can show it."""

import re
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from tests.support.lab import BATCH, DAY, SIGNED, reasons
from tests.trino.guarded_trino import PASSWORD
from tests.trino.lake import PROFILE

HOW_TO = (Path(__file__).parents[2] / "docs/how-to/trino.md").read_text()


def checks(lake):
    return {check["name"]: check for check in lake.cli("doctor", "--json").json["checks"]}


def test_the_gate_and_dbt_check_the_certificate_and_send_the_password(lake, monkeypatch):
    # Either would take the place of `cert`, and make dbt check certificates whatever the gate does.
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)

    def connect_with(**settings):
        profile = yaml.safe_load(PROFILE)
        secure = {"method": "ldap", "port": lake.cluster.tls_port, "password": PASSWORD, "retries": 1}
        profile["my_project"]["outputs"]["lake"] |= secure | settings
        lake.write("profiles.yml", yaml.safe_dump(profile))

    lake.deliver()
    lake.ship()
    connect_with()
    assert "is not trusted" in lake.cli("run").stderr
    assert "CERTIFICATE_VERIFY_FAILED" in str(lake.dbt("run", "--select", "published_batch").failures())
    connect_with(cert=str(lake.cluster.certificate), password="a wrong one")
    refused = lake.cli("run")
    assert (refused.exit_code, "401" in refused.stderr, "a wrong one" in refused.stderr) == (1, True, False)
    connect_with(cert=str(lake.cluster.certificate))
    batch = lake.run()
    assert lake.published() == lake.landed()
    assert not any(PASSWORD in path.read_text() for path in Path(batch["evidence"]).rglob("*") if path.is_file())
    created = [re.search(r'create table \S+\."(\w+)"', text) for text in lake.queries("create table ").values()]
    assert {found[1][:5] for found in created if found} == {"gate_"}


@pytest.mark.parametrize(
    ("kind", "timezone", "declared", "named"),
    [
        ("timestamp(6) with time zone", "Europe/Berlin", "loaded", "2026-09-22 12:00:00.000000 Europe/Berlin"),
        ("timestamp(6)", "UTC", "'2026-09-22T10:00:00'", "2026-09-22 10:00:00.000000"),
    ],
)
def test_a_timestamp_as_batch_id_meets_its_manifest_and_totals_keep_every_digit(lake, kind, timezone, declared, named):
    amount = Decimal("12345678901234567.123456789012345678")
    hour = f"cast(timestamp '2026-09-22 10:00:00 UTC' as {kind}) as loaded"
    source = f"'t' as tenant_id, date '{DAY}' as business_date from (select {hour})"
    lake.trino(
        "create table landing.source_events as select 'r' record_id, loaded batch_id, now() loaded_at,"
        f" cast('{amount}' as decimal(38,18)) amount, 9223372036854775807 units, {source}"
    )
    lake.trino(
        f"create table landing.expected_partitions as select {declared} batch_id, 1 expected_row_count,"
        f" '{amount}' amount, 9223372036854775807 units, {source}"
    )
    lake.declare(timezone=timezone, completions=None, totals={"amount": "amount", "units": "units"})
    batches = lake.judge()
    assert {name: (batch["final_decision"], reasons(batch)) for name, batch in batches.items()} == {
        named: ("PUBLISH", set())
    }
    assert lake.ledger("select observed_totals::jsonb ->> 'amount' from partition_status") == [(str(amount),)]


def test_a_table_too_wide_to_merge_is_refused_before_the_run(lake):
    lake.deliver()
    lake.ship("expected_partitions", "delivery_completion")
    columns = "record_id varchar, tenant_id varchar, business_date date, batch_id varchar, loaded_at timestamp(6)"
    lake.trino(f"create table landing.source_events ({columns}, {', '.join(f'c{n} varchar' for n in range(320))})")
    done = lake.cli("run")
    assert (done.exit_code, "has 325 columns, more than" in done.stderr) == (2, True), done
    assert lake.ledger("select * from gate_run") == lake.trino("show tables from analytics") == []


def test_a_variant_column_is_refused(lake, monkeypatch):
    """Trino 434 has no such type, so the column is only described."""
    lake.ship()
    describe = Cluster.describe
    monkeypatch.setattr(Cluster, "describe", lambda *given: [*describe(*given), Column("payload", "variant")])
    done = lake.cli("run")
    assert (done.exit_code, "cannot fingerprint column `payload`" in done.stderr) == (2, True), done


class TestOnOnePublishedBatch:
    @pytest.fixture(scope="class")
    def lake(self, open_lake):
        with open_lake() as opened:
            opened.sql("alter table source_events add column units integer default 7")
            opened.deliver()
            opened.ship()
            assert opened.run()["final_decision"] == "PUBLISH"
            yield opened

    def test_a_widened_column_is_followed_and_withdrawn_rows_stay_out(self, lake):
        lake.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_c", *SIGNED)
        lake.sql("alter table source_events alter column units type bigint")
        lake.deliver("later", {"tenant_a": 1}, "2026-09-25")
        lake.ship()
        lake.trino("alter table landing.source_events alter column amount set data type decimal(20,2)")
        lake.trino("update landing.source_events set units = 5000000000 where batch_id = 'later'")
        batches = lake.judge("--batch", BATCH, "--batch", "later")
        assert (reasons(batches[BATCH]), reasons(batches["later"])) == ({("tenant_c", "WITHDRAWN")}, set())
        assert lake.published("units, typeof(amount)") == lake.landed(
            "units, typeof(amount)", "tenant_id <> 'tenant_c'"
        )

    def test_the_status_table_is_written_even_if_the_command_then_fails(self, lake):
        def fail(_):
            raise RuntimeError("the caller's own")

        lake.expect("owed", {"tenant_a": 1}, "2026-09-26", due_in="-1 hour")
        lake.ship("expected_partitions")
        project = Project(lake.directory)
        with pytest.raises(RuntimeError, match="caller's own"):
            run_gate(project, project.feed(), Request(batch_ids=("owed",)), on_sealed=fail)
        assert lake.states("owed") == {"tenant_a": "held"}

    def test_the_recipe_destroys_the_files_that_held_erased_rows(self, lake):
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

    def test_rows_of_an_erased_tenant_that_were_put_in_by_hand_go_too(self, lake):
        lake.trino("insert into analytics.published_batch (tenant_id) values 'tenant_b', 'another'")
        assert lake.cli("erase", "--tenant", "tenant_b", *SIGNED).exit_code == 0
        assert lake.trino("select tenant_id from analytics.published_batch where _gate_batch_id is null") == [
            ("another",)
        ]

    def test_a_table_that_another_ledger_publishes_is_refused(self, lake):
        [(definition,)] = lake.trino("show create table analytics.published_batch")
        comment = re.search(r"COMMENT ('.*')", definition)[1]
        lake.trino(f"comment on table analytics.published_batch is {comment.replace('lake_analytics', 'lake_prod')}")
        lake.trino("delete from analytics.published_batch_status")
        done = lake.cli("run")
        assert lake.states(BATCH) == {}
        assert (done.exit_code, "belongs to the ledger in schema lake_prod_partition_gate" in done.stderr) == (2, True)

    def test_doctor_finds_a_catalog_that_refuses_to_drop(self, lake):
        assert checks(lake)["scratch tables"]["status"] == "ok"
        [trial] = {re.search(r"gate_\w+_trial", text)[0] for text in lake.queries("_trial").values()}
        # Trino's rules cannot allow a create and refuse its drop, so the table is there already.
        lake.trino(f"create table analytics.{trial} (line varchar)")
        with lake.refusing_drops():
            check = checks(lake)["scratch tables"]
        assert (check["status"], "drop-with-purge" in check["fix"]) == ("fail", True)
