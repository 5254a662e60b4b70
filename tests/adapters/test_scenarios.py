"""tests/trino/test_late_rows.py runs the same list on Trino, where the other tests have a cluster."""

import pytest

from tests.adapters.scenarios import Scenarios


class TestOnPostgres(Scenarios):
    @pytest.fixture
    def shop(self, on_postgres):
        return on_postgres


class TestOnDuckDB(Scenarios):
    @pytest.fixture
    def shop(self, on_duckdb):
        return on_duckdb
