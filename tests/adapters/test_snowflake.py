"""The shipments example through real dbt-snowflake. The server is fakesnow, so this proves nothing of Snowflake itself.

fakesnow needs an older sqlglot than the other tests, so `make test-adapters` runs this file in a venv of its own.
"""

import shutil
from datetime import timedelta
from functools import partial

import pytest
import yaml

from partition_gate_dagster.demo.late_rows import FAULTY_MODEL, MODELS
from partition_gate_dagster.demo.workspace import example_project
from tests.adapters.warehouse import BUILT, Warehouse, ago

COLUMNS = """event_id varchar, event_timestamp timestamp_tz, event_type varchar, shipment_id bigint, carrier_id varchar,
    _fivetran_synced timestamp_tz"""
RECONCILE = (
    *("reconcile", "--raw=freight.shipment_events", "--model=stg_shipment_events", "--key=event_id"),
    *("--event-time=event_timestamp", "--loaded-at=_fivetran_synced", "--both-ways", "--json"),
)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    # Set before the connector is imported: it would otherwise probe cloud metadata addresses when it logs in.
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    import duckdb

    def offline(connect=duckdb.connect, *, database, config):
        return connect(database, config={**config, "autoinstall_known_extensions": False})

    monkeypatch.setattr(duckdb, "connect", offline)
    import fakesnow
    from snowflake import connector
    from snowflake.connector.telemetry_oob import TelemetryService

    TelemetryService.get_instance().disable()
    monkeypatch.setattr(connector.SnowflakeConnection, "telemetry_enabled", False)
    with fakesnow.server(host="127.0.0.1") as served:
        login = {name: served[name] for name in ("account", "user", "password", "port")}
        login |= {"host": "127.0.0.1", "protocol": "http", "platform_detection_timeout_seconds": 0, "database": "shop"}
        output = {"type": "snowflake", **login, "threads": 1}
        yield Warehouse(tmp_path, output, partial(connector.connect, **login), "timestamp_tz")


def test_the_shipments_story(shop):
    def load(shipments, synced=None):
        rows = [
            (f"{shipment}-{step}", at, step, shipment, "carrier", synced or at + timedelta(minutes=5))
            for shipment in shipments
            for step, at in (("created", ago(10 - shipment, 6)), ("delivered", ago(10 - shipment, 18)))
        ]
        values = ", ".join(f"({', '.join(map(shop.literal, row))})" for row in rows)
        shop.sql(f"insert into freight.shipment_events values {values}")

    def build():
        done = shop.dbt("build")
        assert done.failures() == []
        [(confirmed,)] = shop.sql(f"select count(*) from {BUILT}.fct_shipments where is_delivered")
        return confirmed, {result.node.name for result in done.results if result.status not in ("success", "pass")}

    shop.sql("create schema freight")
    shop.sql(f"create table freight.shipment_events ({COLUMNS})")
    shutil.copytree(example_project() / MODELS, shop.directory / MODELS)
    shutil.copy(FAULTY_MODEL, shop.directory / MODELS)
    # fakesnow cannot run dbt's merge, or make the temporary view that dbt would use.
    project = {"name": "shop", "profile": "shop", "models": {"+tmp_relation_type": "transient"}}
    shop.write("dbt_project.yml", yaml.safe_dump(project))
    assert shop.cli("init").exit_code == 0

    load([1, 2, 6, 7])
    assert build() == (4, set())
    load([3, 4, 5], synced=ago(2, 1))
    load([8])
    assert build() == (5, {"holds_every_raw_event"})

    done = shop.cli(*RECONCILE)
    assert (done.exit_code, done.json["missing_rows"], done.json["fits_event_time_watermark"]) == (20, 6, True)
    assert [day["date"] for day in done.json["by_date"]] == [str(ago(days).date()) for days in (7, 6, 5)]
    exit_code, found = shop.compare()
    assert (exit_code, found["stg_shipment_events"]["missing_rows"]) == (20, 6), found

    shutil.copy(example_project() / MODELS / FAULTY_MODEL.name, shop.directory / MODELS)
    done = shop.cli(*RECONCILE, "--repair")
    assert (done.exit_code, done.json["repair"]["outcome"]) == (0, "repaired")
    assert done.json["repair"]["rows_written"] in (6, None)
    load([0], synced=ago(1))
    assert build() == (9, set())
    assert shop.compare("--strict")[0] == 0
