"""The private server of the demo and the tests."""

import os
import stat

import psycopg2
import pytest

from partition_gate_dagster.demo.local_postgres import LocalPostgres
from partition_gate_dagster.demo.postgres_binaries import find_binaries


def query(server, statement, **changes):
    reach = server.environment("kept")
    parameters = {name: reach[f"PG{name.upper()}"] for name in ("host", "port", "user", "password", "database")}
    connection = psycopg2.connect(**parameters | changes)
    try:
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchone()
    finally:
        connection.close()


def test_it_is_private_and_keeps_its_data_from_stop_to_start_until_it_is_destroyed(tmp_path):
    server = LocalPostgres(tmp_path / "it's a path with spaces")
    mode = tmp_path.stat().st_mode
    try:
        server.start(durable=False)
        server.create_database("kept")
        listening = "select current_setting('listen_addresses'), current_setting('unix_socket_directories')"
        assert query(server, listening) == ("127.0.0.1", "")
        with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
            query(server, "select 1", password="wrong")
        assert stat.S_IMODE((server.folder / "password").stat().st_mode) == 0o600
        server.stop()
        assert not server.running
        server.start(durable=False)
        [data] = query(server, "show data_directory")
        assert os.stat(data).st_uid != 0  # noqa: PTH116
    finally:
        server.destroy()
    assert (server.running, os.path.exists(data), tmp_path.stat().st_mode) == (False, False, mode)  # noqa: PTH110


def test_a_data_folder_is_never_opened_by_another_versions_binaries():
    assert find_binaries(99, lambda _: True) is None
