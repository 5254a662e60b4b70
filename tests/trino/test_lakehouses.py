"""What other catalogs and clusters do differently, as far as Trino 434 can show it."""

import re
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import pytest
import yaml

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from tests.support.lab import DAY, reasons
from tests.trino.guarded_trino import PASSWORD
from tests.trino.lake import PROFILE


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
    # Amazon S3 Tables refuses a name that begins with an underscore.
    created = [re.search(r'create table \S+\."(\w+)"', text) for text in lake.queries("create table ").values()]
    assert {found[1][:5] for found in created if found} == {"gate_", "publi"}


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


def test_a_table_too_wide_to_merge_is_refused_before_the_run_and_one_that_fits_is_not(lake):
    def widen_to(count):
        kinds = cycle(["varchar", "decimal(38,2)", "timestamp(6) with time zone", "array(bigint)"])
        columns = "record_id varchar, tenant_id varchar, business_date date, batch_id varchar, loaded_at timestamp(6)"
        more = ", ".join(f"c{number} {next(kinds)}" for number in range(count - 5))
        lake.trino(f"create or replace table landing.source_events ({columns}, {more})")

    lake.deliver()
    lake.ship("expected_partitions", "delivery_completion")
    widen_to(325)
    done = lake.cli("run")
    assert (done.exit_code, "has 325 columns, more than" in done.stderr) == (2, True), done
    assert lake.ledger("select * from gate_run") == lake.trino("show tables from analytics") == []
    widen_to(Cluster.safe_columns + 1)
    lake.forget_queries()
    assert (lake.cli("doctor").exit_code, len(lake.queries("merge into"))) == (0, 1)


def test_a_variant_column_is_refused(lake, monkeypatch):
    """Trino 434 has no such type, so the column is only described."""
    lake.ship()
    describe = Cluster.describe
    monkeypatch.setattr(Cluster, "describe", lambda *given: [*describe(*given), Column("payload", "variant")])
    done = lake.cli("run")
    assert (done.exit_code, "cannot fingerprint column `payload`" in done.stderr) == (2, True), done
