"""A table that a real dlt pipeline merges into, with the settings that `init` proposes."""

import os
import shutil
from datetime import date

import pytest

from tests.support.lab import reasons

MONDAY, TUESDAY = date(2026, 9, 21), date(2026, 9, 22)


@pytest.fixture
def merge(lab, tmp_path, monkeypatch):
    """Give a function that merges orders into landing.orders."""
    monkeypatch.setenv("RUNTIME__DLTHUB_TELEMETRY", "false")
    monkeypatch.setenv("DLT_DATA_DIR", str(tmp_path))
    import dlt

    url = "postgresql://{PGUSER}:{PGPASSWORD}@{PGHOST}:{PGPORT}/{PGDATABASE}".format(**os.environ)
    pipeline = dlt.pipeline("shop", str(tmp_path), destination=dlt.destinations.postgres(url), dataset_name="landing")
    hints = {"write_disposition": "merge", "primary_key": "id", "columns": {"gone": {"hard_delete": True}}}
    return lambda *orders: pipeline.run(dlt.resource(list(orders), name="orders", **hints))


def order(number, day, **changes):
    return {"id": number, "store_id": "north", "order_date": day, "amount": 10, "gone": False} | changes


def test_the_published_table_follows_each_merge_but_not_a_mass_deletion(lab, merge):
    def follows(command):
        done = lab.cli(command)
        assert done.exit_code == 0, done
        assert rows("published_orders") == rows("orders")

    def rows(table):
        return lab.sql(f"select id, order_date, amount from {table} order by 1")

    merge(*(order(number, MONDAY) for number in range(20)))
    shutil.rmtree(lab.directory / "models")
    assert "key_scope: feed" in lab.cli("init", "--table", "landing.orders", "--roster").stdout
    owed = lab.directory / "models/partition_gate/orders_owed.sql"
    owed.write_text(owed.read_text().replace("'yesterday'", f"'{TUESDAY}'"))
    merge(*(order(number, TUESDAY) for number in range(20, 40)))
    follows("run")

    merge(order(0, TUESDAY), order(1, MONDAY, amount=11, channel="web"))
    follows("run")
    assert lab.sql("select id, channel from published_orders where channel is not null") == [(1, "web")]

    merge(order(2, MONDAY, gone=True))
    follows("sweep")

    before = rows("published_orders")
    merge(*(order(number, TUESDAY, gone=True) for number in range(20, 30)))
    assert reasons(lab.judge(command="sweep")[str(TUESDAY)]) == {("north", "ROWS_REMOVED")}
    assert rows("published_orders") == before
