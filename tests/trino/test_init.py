"""`init --table` and `--roster` on an Iceberg table."""

import shutil
from datetime import UTC, datetime

import yaml

from tests.support.lab import reasons
from tests.trino.lake import PROFILE


def test_a_loaders_table_gets_a_roster_that_follows_its_file(lake):
    shutil.rmtree(lake.directory / "models")
    lake.write("profiles.yml", PROFILE.partition("    producer:")[0])
    lake.trino(
        "create table landing.sales as select *, timestamp '2026-09-22 10:00:00.000000' as \"order\","
        " cast(to_unixtime(now()) * 1000 as bigint) as __ts_ms"
        " from (values (1, '007', 'false'), (2, 'south', 'false'), (3, 'south', 'true')) as t (id, store_id, __deleted)"
    )
    assert "Did you mean `landing.sales`" in lake.cli("init", "--table", "landing.sale").stderr
    done = lake.cli("init", "--table", "landing.sales", "--roster")
    assert done.exit_code == 0, done.stderr
    declared = yaml.safe_load((lake.directory / "models/partition_gate/sales_source.yml").read_text())
    settings = declared["sources"][0]["tables"][0]["config"]["meta"]["partition_gate"]
    assert (settings["business_date"], settings["ledger_target"]) == ('cast("order" as date)', "ledger")
    assert (settings["key"], settings["deleted"], settings.get("key_scope")) == (["id"], "__deleted", None)

    seed = lake.directory / "seeds/sales_roster.csv"
    assert seed.read_text().splitlines()[1:] == ["007,2026-09-22,,1", "south,2026-09-22,,1"]
    seed.write_text("tenant_id;min_rows;zone\n007;1;\nsouth;1;Asia/Tokyo\nsilent;1;\nshut;1;\n")
    lake.write("seeds/holidays.csv", "business_date,tenant_id\n22.09.2026,shut\n")
    owed = lake.directory / "models/partition_gate/sales_owed.sql"
    owed.write_text(owed.read_text().replace("holidays=[]", "holidays=ref('holidays'), timezone='zone'"))
    assert reasons(lake.run("2026-09-22", "--audit-only")) == {("silent", "MISSING_DELIVERY")}
    lines = "select tenant_id, expected_row_count, at_timezone(delivery_deadline, 'UTC') from analytics.sales_owed"
    assert sorted(lake.trino(f"{lines} where business_date = date '2026-09-22' and tenant_id <> 'silent'")) == [
        ("007", 1, datetime(2026, 9, 23, 6, tzinfo=UTC)),
        ("shut", 0, None),
        ("south", 1, datetime(2026, 9, 22, 21, tzinfo=UTC)),
    ]

    seed.write_text(seed.read_text().replace("silent;1;\n", ""))
    assert lake.run("2026-09-22")["final_decision"] == "PUBLISH"
    assert lake.trino("select id from analytics.published_sales order by 1") == [(1,), (2,)]
