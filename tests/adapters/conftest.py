from functools import partial

import psycopg2
import pytest

from tests.adapters.warehouse import Warehouse


@pytest.fixture
def on_postgres(postgres, tmp_path, _dbt_remembers):
    settings = postgres.environment("lab")
    output = {name: settings[f"PG{name.upper()}"] for name in ("host", "port", "user", "password")}
    output |= {"port": int(output["port"]), "dbname": "lab"}

    def connect():
        connection = psycopg2.connect(**output)
        connection.autocommit = True
        return connection

    return Warehouse(tmp_path, {"type": "postgres", **output}, connect)


@pytest.fixture
def on_duckdb(tmp_path, _dbt_remembers):
    import duckdb

    # The session's zone is far from UTC, so that a result which depends on it shows.
    options, path = {"autoinstall_known_extensions": False}, str(tmp_path / "shop.duckdb")
    output = {"type": "duckdb", "path": path, "config_options": options, "settings": {"TimeZone": "Asia/Tokyo"}}
    return Warehouse(tmp_path, {**output, "keep_open": False}, partial(duckdb.connect, path, config=options))
