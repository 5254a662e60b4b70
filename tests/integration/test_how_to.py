"""Each how-to page works as it is written, and publishes what it says."""

import os
import shutil
import sysconfig

import pytest

from tests.support.pages import Reader, blocks_of

FROM_NOTHING = ("own-table.md", "retried-attempts.md", "roster.md")


@pytest.fixture
def follow(lab, monkeypatch):
    lab.sql("drop schema landing cascade")
    shutil.rmtree(lab.directory / "models")
    monkeypatch.chdir(lab.directory)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    def follow_page(page):
        reader = Reader(lab)
        table_and_init = [] if page in FROM_NOTHING else blocks_of("own-table.md")[:2]
        reader.follow(table_and_init + blocks_of(page))
        return reader

    return follow_page


@pytest.mark.parametrize(
    ("page", "published"),
    [
        ("own-table.md", "b1/1 b1/2 b1/3"),
        ("control-files.md", "b1/1 b1/2"),
        ("retried-attempts.md", "b1/1 b1/2"),
        ("hourly-batches.md", "2026-09-22T09/1 2026-09-22T11/4"),
        ("restatements.md", "b1/2 b2/1 b2/3"),
    ],
)
def test_a_page_publishes_the_orders_that_it_says(lab, follow, page, published):
    follow(page)
    assert lab.column("select batch_id || '/' || order_id from published_orders order by 1") == published.split()


def test_a_roster_holds_back_a_missing_tenant_and_a_missing_hour(lab, follow):
    follow("roster.md")
    assert lab.column("select order_id from published_orders order by 1") == [4, 5]


def test_orders_go_out_with_their_items(lab, follow):
    follow("deliveries.md")
    amounts = "select (select sum(amount) from published_orders), (select sum(amount) from published_items)"
    assert lab.sql(amounts) == [(30, 30)]


def test_adopted_history_is_marked_so(lab, follow):
    follow("adopt-history.md")
    assert lab.sql("select state, count(*) from published_orders_status group by 1") == [("adopted", 730)]


def test_a_script_stops_at_a_refusal(lab, follow):
    follow("cron-or-airflow.md")
    assert '"REJECT_MANIFEST"' in (lab.directory / "last-run.json").read_text()


def test_the_gates_assets_merge_into_a_users_lineage(follow):
    import dagster as dg

    defs = follow("existing-dagster-project.md").names["defs"]
    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    assert graph.get(dg.AssetKey("daily_sales")).parent_keys == {dg.AssetKey("published_orders")}
    assert graph.get(dg.AssetKey(["landing", "orders"])).parent_keys == {dg.AssetKey(["raw", "load_orders"])}
    assert dg.AssetKey(["landing", "orders"]) in graph.get(dg.AssetKey("published_orders")).parent_keys
