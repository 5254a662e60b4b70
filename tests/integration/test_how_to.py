"""Each page of the manual works as it is written, and publishes what it says."""

import os
import shutil
import sysconfig

import pytest
import yaml

from tests.support.inboxes import webhooks
from tests.support.pages import Reader, blocks_of

EMPTY_FEED = blocks_of("own-table.md")[:2]


@pytest.fixture
def reader(lab, postgres, monkeypatch):
    lab.sql("drop schema landing cascade")
    shutil.rmtree(lab.directory / "models")
    monkeypatch.chdir(lab.directory)
    # pg_dump must be as new as the server.
    for folder in (postgres._binaries(), sysconfig.get_path("scripts")):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return Reader(lab)


@pytest.fixture
def follow(reader):
    def follow_from_the_empty_feed(page):
        reader.follow(EMPTY_FEED + blocks_of(page))
        return reader

    return follow_from_the_empty_feed


def orders(lab):
    return " ".join(lab.column("select batch_id || '/' || order_id from published_orders order by order_id, 1"))


def test_the_readme_shows_a_missing_tenant(lab, monkeypatch):
    monkeypatch.chdir(lab.directory)
    lab.land(tenants={"tenant_a": 2}, revision="unversioned")
    Reader(lab).follow(blocks_of("../../README.md"))


def test_a_first_feed_is_gated_shown_scheduled_and_then_restated(lab, reader, monkeypatch):
    reader.follow(blocks_of("own-table.md", until="## Adopt"))
    assert orders(lab) == "b1/1 b1/2 b1/3"

    for page in ("../evidence.md", "status-and-report.md", "cron-or-airflow.md"):
        reader.follow(blocks_of(page))
    for written in ("orders.html", "reports/gate.xml", "gate.prom"):
        assert (lab.directory / written).read_text()
    with webhooks() as inbox, monkeypatch.context() as patch:
        patch.setenv("PARTITION_GATE_ALERTS", f"http://{inbox.address}/gate")
        reader.follow(blocks_of("alerts.md"))
        assert inbox.take()

    reader.follow(blocks_of("own-table.md", since="## Adopt") + blocks_of("restatements.md"))
    assert orders(lab) == "august/1 b2/1 b1/3 b2/4 2026-09-23T09/5"
    assert lab.column("select state from published_orders_status where batch_id = 'august'") == ["adopted"]


@pytest.fixture
def least_privilege(lab, reader):
    """Have the gate, and only the gate, connect with the grants of the deployment page from now on."""

    def restrict():
        [grants] = (block.text for block in blocks_of("../deployment.md") if block.language == "sql")
        theirs = "landing.source_events, landing.expected_partitions, landing.delivery_completion"
        assert lab.cli("migrate").exit_code == 0
        lab.sql(grants.replace(theirs, "all tables in schema landing").replace("database warehouse", "database lab"))
        [(name, profile)] = yaml.safe_load((lab.directory / "profiles.yml").read_text()).items()
        profile["outputs"]["default"] |= {"user": "partition_gate", "password": "least"}
        lab.write("profiles.yml", yaml.safe_dump({name: profile}))

    lab.sql("create role partition_gate login password 'least'")
    yield restrict
    lab.sql("drop owned by partition_gate cascade; drop role partition_gate")


def test_a_feed_is_operated_from_a_bad_batch_to_the_gates_removal(lab, reader, least_privilege):
    def bundles():
        return sorted((lab.directory / "evidence" / "orders").iterdir())

    def holds_the_name(relation):
        return lab.column(f"select exists(select from {relation} where tenant_id = '012')") == [True]

    reader.follow(EMPTY_FEED)
    lab.sql(
        "insert into orders values ('b1', 1, '007', '2026-09-22', 10), ('b1', 2, '007', '2026-09-22', 20),"
        " ('b1', 3, '012', '2026-09-22', 30);"
        "insert into orders_manifest values ('b1', '007', '2026-09-22', 2), ('b1', '012', '2026-09-22', 1)"
    )
    least_privilege()
    assert lab.cli("run").exit_code == 0

    reader.follow(blocks_of("operating.md", until="## Prune"))
    assert lab.sql("select order_id, amount from published_orders order by 1") == [(1, 11), (2, 25)]
    assert [*map(holds_the_name, ("published_orders_status", "erasure", "census"))] == [False, True, True]
    assert '"012"' in (bundles()[0] / "census.jsonl").read_text()

    before = bundles()
    assert lab.cli("prune", "--older-than", "1s").exit_code == 1
    assert bundles() == before
    reader.follow(blocks_of("operating.md", "## Prune", "## Back up"))
    assert lab.cli("prune", "--older-than", "1s").exit_code == 0
    assert set(bundles()) < set(before)

    reader.follow(blocks_of("operating.md", "## Back up", "## Remove the gate"))
    assert "out of step" not in reader.printed
    assert lab.column("select order_id from published_orders_current order by 1") == [1, 2]

    reader.follow(blocks_of("operating.md", "## Remove the gate"))
    left = "select relname::text from pg_class where relnamespace = 'analytics'::regnamespace and relkind <> 'i'"
    functions = "select proname from pg_proc where pronamespace = 'analytics'::regnamespace"
    assert lab.column(f"{left} union all {functions}") == ["published_orders"]
    assert lab.cli("verify", bundles()[-1]).exit_code == 0


def test_a_late_row_is_lost_found_and_put_back(lab, reader):
    reader.follow(EMPTY_FEED)
    lab.sql("insert into orders values ('b1', 1, '007', '2026-09-22', 10, now() - interval '1 day')")
    reader.follow(blocks_of("late-rows.md", until="## Prevent") + blocks_of("audit-incrementals.md"))
    reader.follow(blocks_of("late-rows.md", since="## Prevent"))
    assert lab.column("select order_id from stg_orders order by 1") == [1, 9]


def test_control_files_and_completions_let_a_batch_out(lab, follow):
    follow("control-files.md")
    assert orders(lab) == "b1/1 b1/2"


def test_only_the_last_attempt_goes_out(lab, reader):
    reader.follow(blocks_of("retried-attempts.md"))
    assert orders(lab) == "b1/1 b1/2"


def test_a_roster_holds_back_a_missing_tenant_until_it_is_retired(lab, reader):
    reader.follow(blocks_of("roster.md", until="## Find a missing hour"))
    assert lab.column("select order_id from published_orders") == [3]
    assert lab.column("select min(delivery_deadline at time zone 'UTC')::text from orders_owed") == [
        "2026-09-23 10:00:00"
    ]


def test_a_table_that_changes_is_followed_with_the_settings_that_init_proposes(lab, reader):
    blocks = blocks_of("changing-tables.md")
    reader.follow(block for block in blocks if block.language != "yaml")
    [shown] = (yaml.safe_load(block.text)["partition_gate"] for block in blocks if block.language == "yaml")
    declared = yaml.safe_load((lab.directory / "models/partition_gate/orders_source.yml").read_text())
    assert shown.items() <= declared["sources"][0]["tables"][0]["config"]["meta"]["partition_gate"].items()
    rows = "select id, order_date from {} order by 1"
    assert lab.sql(rows.format("published_orders")) == lab.sql(rows.format("orders"))


def test_a_roster_holds_back_a_missing_hour(lab, reader):
    reader.follow(blocks_of("roster.md", until="## Edit") + blocks_of("roster.md", since="## Find a missing hour"))
    assert lab.column("select order_id from published_orders order by 1") == [4, 5]


def test_orders_go_out_with_their_items(lab, follow):
    follow("deliveries.md")
    amounts = "select (select sum(amount) from published_orders), (select sum(amount) from published_items)"
    assert lab.sql(amounts) == [(30, 30)]


def test_the_gates_assets_merge_into_a_users_lineage(follow):
    import dagster as dg

    defs = follow("existing-dagster-project.md").names["defs"]
    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey("daily_sales")).parent_keys == {dg.AssetKey("published_orders")}
    assert graph.get(dg.AssetKey(["landing", "orders"])).parent_keys == {dg.AssetKey(["raw", "load_orders"])}
    assert dg.AssetKey(["landing", "orders"]) in graph.get(dg.AssetKey("published_orders")).parent_keys
