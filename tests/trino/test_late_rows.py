"""The late-row tools on Trino: the scenarios of every warehouse, and a partitioned model over a real publication."""

from functools import partial

import pytest
import trino

from partition_gate_dagster.demo.local_trino import CATALOG
from tests.adapters.scenarios import TOTALS, Scenarios
from tests.adapters.warehouse import Warehouse, incremental
from tests.support.lab import BATCH, SIGNED


class TestOnTrino(Scenarios):
    @pytest.fixture
    def shop(self, cluster, tmp_path, _dbt_remembers):
        output = {"type": "trino", "host": "127.0.0.1", "port": cluster.port, "user": "analyst", "catalog": CATALOG}
        connect = partial(trino.dbapi.Connection, "127.0.0.1", cluster.port, "tester", catalog=CATALOG)
        shop = Warehouse(tmp_path, {**output, "timezone": "Asia/Tokyo"}, connect, "timestamp(6) with time zone")
        yield shop
        shop.drop_schemas()

    def test_a_model_that_would_append_by_default_is_refused(self, shop):
        shop.create("events", "id integer, loaded_at instant", [(1, None)])
        selected = "{{ partition_gate.newly_loaded(source('raw', 'events'), 'id', 'loaded_at') }}"
        shop.models(staged=incremental(selected, incremental_strategy=None))
        assert shop.cli("init").exit_code == 0
        assert "merge or delete+insert" in " ".join(shop.dbt("run").failures())


def test_a_partitioned_model_follows_a_publication_and_a_withdrawal(lake):
    def built():
        assert lake.dbt("run", "--select", "totals").failures() == []
        return dict(lake.trino("select _gate_tenant_id, total from analytics.totals"))

    lake.write("models/totals.sql", TOTALS.replace("source('raw', 'published')", "ref('published_batch')"))
    lake.deliver(tenants={"a": 2, "b": 1})
    lake.ship()
    assert lake.cli("run").exit_code == 0
    assert built() == {"a": 30, "b": 10}
    assert lake.cli("withdraw", "--batch", BATCH, "--tenant", "b", *SIGNED).exit_code == 0
    assert built() == {"a": 30}
