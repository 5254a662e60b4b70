"""An edit to the roster for days that were already judged is settled by one `authorize`."""

import re
import shlex
import shutil

import pytest

DAYS = ["2026-09-21", "2026-09-22", "2026-09-23"]


@pytest.fixture
def shop(lab):
    """Two stores on a roster. Their first day is published, and nothing has landed for the next two."""
    lab.sql("create table sales (store_id text, sold_on date, loaded_at timestamptz default now())")
    sell(lab, DAYS[0], "north", "south")
    shutil.rmtree(lab.directory / "models")
    assert lab.cli("init", "--table", "sales", "--roster").exit_code == 0
    edit(lab, "models/partition_gate/sales_owed.sql", "'yesterday'", f"'{DAYS[-1]}'")
    return lab


def sell(lab, day, *stores):
    lab.sql("insert into sales select unnest(%s), %s", list(stores), day)


def edit(lab, name, old, new):
    text = (lab.directory / name).read_text()
    assert old in text
    lab.write(name, text.replace(old, new))


def type_the_advised_authorize(lab):
    refused = lab.cli("run")
    assert refused.exit_code == 20
    status = lab.cli("status").stdout
    for said in (refused.stdout, status):
        assert "authorize" in said
        assert "producer" not in said.lower(), said
    [command] = set(re.findall(r"partition-gate (authorize [^`\n]*)", status))
    done = lab.cli(*shlex.split(command))
    assert done.exit_code == 0, done.stderr


def assert_all_is_published(lab):
    done = lab.cli("run")
    assert done.exit_code == 0, done.stdout
    rows = "select store_id, sold_on from {} order by 1, 2"
    assert lab.sql(rows.format("published_sales")) == lab.sql(rows.format("sales"))
    assert lab.column("select distinct state from published_sales_status") == ["published"]


@pytest.mark.parametrize("open_anyway", [[], ["north"]], ids=["nothing landed", "one store opened"])
def test_a_holiday_that_is_added_late_needs_one_authorize(shop, open_anyway):
    for store in open_anyway:
        sell(shop, DAYS[1], store)
    sell(shop, DAYS[2], "north", "south")
    assert shop.cli("run").exit_code == 20

    edit(shop, "models/partition_gate/sales_owed.sql", "holidays=[]", f"holidays=['{DAYS[1]}']")
    type_the_advised_authorize(shop)
    assert_all_is_published(shop)


def test_a_store_that_closed_two_days_ago_needs_one_authorize(shop):
    for day in DAYS[1:]:
        sell(shop, day, "north")
    assert shop.cli("run").exit_code == 20

    edit(shop, "seeds/sales_roster.csv", f"south,{DAYS[0]},,", f"south,{DAYS[0]},{DAYS[0]},")
    type_the_advised_authorize(shop)
    assert_all_is_published(shop)


def test_an_empty_holiday_passes_and_an_empty_day_with_minimums_of_zero_does_not(shop):
    edit(shop, "models/partition_gate/sales_owed.sql", "holidays=[]", f"holidays=['{DAYS[1]}']")
    edit(shop, "seeds/sales_roster.csv", ",,1", ",,0")
    decisions = {day: batch["final_decision"] for day, batch in shop.judge().items()}
    assert decisions == dict(zip(DAYS, ["PUBLISH", "PUBLISH", "HOLD"], strict=True))
