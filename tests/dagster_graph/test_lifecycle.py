"""Withdrawals, erasures, pruning, purges and deliveries, as Dagster runs and shows them."""

import dagster as dg

from tests.support import loaders
from tests.support.dagster_lab import CALENDAR, PUBLISHED, SIGNATURE, SOURCE, failure_of, key
from tests.support.lab import BATCH, SIGNED, feed_table

BOTH_GREEN = {"a": "green", "b": "green"}


def test_a_withdrawal_is_red_until_it_is_undone_and_an_erased_tenant_fails_nothing(graph):
    lab = graph.lab
    lab.deliver(tenants={"a": 2, "b": 1})
    lab.deliver("next", {"a": 1, "b": 1}, "2026-09-23", but=["b"])
    graph.launch("judge")
    form = {"batch": BATCH, "tenants": ["a"], **SIGNATURE}
    assert "Name the tenants" in failure_of(graph.launch("withdraw", batch=BATCH, **SIGNATURE))
    assert "Would withdraw 2 rows in 1 partition." in graph.log(graph.launch("withdraw", dry_run=True, **form))
    assert (lab.published("tenant_id"), graph.colours(PUBLISHED)) == (["a", "a", "b"], BOTH_GREEN)

    assert "a on 2026-09-22 (batch 2026-09-23 of source_events): 2 rows" in graph.log(graph.launch("withdraw", **form))
    assert lab.published("tenant_id") == ["b"]
    assert graph.colours() == graph.colours(PUBLISHED) == {"a": "red", "b": "green"}
    panel = graph.panel("a", PUBLISHED)
    assert (panel["state"], panel["dagster/partition_row_count"]) == ("withdrawn", 0)
    assert panel["reason"].startswith("WITHDRAWN (by finance: sent in cents)")
    assert graph.pane("rows") == (False, "Fails for 1 of 4 partitions: WITHDRAWN (1).")

    assert graph.launch("withdraw", undo=True, dry_run=True, **form).success
    assert lab.published("tenant_id") == ["b"]
    assert graph.launch("withdraw", undo=True, **form).success
    assert (lab.published("tenant_id"), graph.colours(), graph.colours(PUBLISHED)) == (
        ["a", "a", "b"],
        *[BOTH_GREEN] * 2,
    )
    assert (graph.panel("a", PUBLISHED)["state"], graph.has_banner("a", PUBLISHED)) == ("published", False)
    assert graph.pane("rows")[0]

    assert "never judged a partition of tenant nobody" in failure_of(
        graph.launch("erase", tenant="nobody", **SIGNATURE)
    )
    assert "Would erase 1 row in 1 partition." in graph.log(
        graph.launch("erase", tenant="b", dry_run=True, **SIGNATURE)
    )
    assert (lab.published("tenant_id"), graph.pane()[0]) == (["a", "a", "b"], False)
    assert graph.launch("erase", tenant="b", **SIGNATURE).success
    assert lab.published("tenant_id") == ["a", "a"]
    assert graph.colours(day="2026-09-23") == {"a": "green"}
    assert graph.pane() == (True, "Passes for 2 partitions.")
    assert graph.checks("b")["coverage"].description == "Nothing to check: the tenant is erased."
    for asset in (SOURCE, PUBLISHED):
        assert graph.panel("b", asset)["state"] == graph.panel("b", asset, "2026-09-23")["state"] == "erased"
        assert graph.panel("b", asset)["reason"].startswith("finance erased tenant b and its 1 row at")
    assert graph.panel("b", PUBLISHED)["dagster/partition_row_count"] == 0


def test_a_purge_turns_nothing_red_and_a_schedule_that_is_off_prunes_old_runs(graph):
    lab, table = graph.lab, feed_table(calendar=CALENDAR, landing_retention="30d")
    table["config"]["meta"]["dagster"] = {"prune_older_than": "1s"}
    lab.declare(table)
    [today] = lab.column("select current_date")
    lab.deliver("gone", {"a": 1}, "2026-09-21")
    lab.deliver(tenants={"a": 2, "b": 1}, but=["b"])
    lab.deliver(tenants={"a": 1}, day=today)
    lab.sql("update source_events set record_id = record_id || business_date")
    graph.launch("judge", batches=[BATCH])
    graph.launch("judge", batches=[BATCH])
    lab.land(tenants={"b": 1})
    graph.launch("judge")
    for purged in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"delete from {purged} where business_date < current_date")
    assert graph.tick_and_run().success
    assert graph.gate(key("a", "2026-09-21")).success
    for asset in (SOURCE, PUBLISHED):
        assert (graph.colours(asset), graph.colours(asset, "2026-09-21")) == (BOTH_GREEN, {"a": "green"})
    assert (graph.panel("a")["coverage"], graph.panel("a")["published"]) == ("settled", 2)
    assert graph.checks("a")["coverage"].description.startswith("Settled")
    assert len(graph.materializations()) == 3

    schedule = graph.definitions.resolve_schedule_def("source_events_weekly_prune")
    assert schedule.default_status is dg.DefaultScheduleStatus.STOPPED
    [request] = schedule.evaluate_tick(dg.build_schedule_context(graph.instance)).run_requests
    config, bundles = request.run_config["ops"]["prune"]["config"], lab.directory / "evidence" / "source_events"
    assert "older_than: `soon` is not a duration" in failure_of(graph.launch("prune", older_than="soon"))
    assert "Would prune the detail and bundles of 1 run." in " ".join(
        graph.log(graph.launch("prune", dry_run=True, **config))
    )
    assert len(list(bundles.iterdir())) == 4
    assert graph.launch("prune", **config).success
    assert len(list(bundles.iterdir())) == 3
    assert graph.tick_and_run() is None
    assert graph.colours() == BOTH_GREEN


def test_recovering_the_one_table_that_misses_its_control_total_publishes_the_whole_delivery(graph):
    lab, shared = graph.lab, {"delivery": "sales", "calendar": CALENDAR}
    orders = {"orders": dg.AssetKey(["landing", "orders"]), "published": dg.AssetKey("published_orders")}
    lab.sql("alter table expected_partitions add amount_total numeric")
    lab.declare(
        feed_table(totals={"amount_total": "amount"}, loader="tests.support.loaders:load", **shared),
        feed_table("orders", publish_as="published_orders", **shared),
    )
    lab.deliver(tenants={"a": 1, "b": 2})
    lab.sql("create table orders as table source_events; update source_events set amount = 1 where tenant_id = 'b'")
    lab.sql("update expected_partitions set amount_total = case tenant_id when 'a' then 10 else 30 end")
    assert graph.launch("judge", feed="orders").success
    assert graph.colours() == {"a": "green", "b": "red"}
    assert (graph.panel("a")["totals"], graph.panel("b")["totals"]) == ("amount_total 10 of 10", "amount_total 2 of 30")
    assert graph.checks("a")["coverage"].description == "Passed: declared 1, landed 1; amount_total 10 of 10"
    assert graph.panel("a", orders["orders"])["reason"].startswith("DELIVERY_INCOMPLETE (source_events does not pass)")

    assert graph.launch("recover").success
    assert loaders.calls == [[(BATCH, "b")]]
    assert lab.column("select record_id from published_orders order by 1") == lab.published() == lab.landed()
    assert graph.colours() == graph.colours(PUBLISHED) == BOTH_GREEN
    assert graph.panel("b", PUBLISHED)["totals"] == "amount_total 30 of 30"
    for asset in orders.values():
        assert graph.colours(asset, feed="orders") == BOTH_GREEN
        assert not graph.has_banner("a", asset)
    assert graph.tick("orders_completions").skip_message == "Nothing has changed."


def test_adopted_history_is_green_but_not_called_verified_and_a_half_load_shows_its_usual_size(graph):
    lab = graph.lab
    graph.declare(counts="at_least", min_volume="60%", completions=None)
    for day in ("2026-08-25", "2026-09-01", "2026-09-08", "2026-09-15", "2026-09-21"):
        lab.land(day, {"a": 100}, day)
    assert lab.cli("adopt", "--to", "2026-09-21", *SIGNED).exit_code == 0
    lab.sql("update source_events set amount = 1, loaded_at = now() where business_date = '2026-09-21'")
    lab.expect(tenants={"a": 1}, due_in="-1 hour")
    lab.land(tenants={"a": 10})
    assert graph.launch("judge").success
    assert (graph.colours(day="2026-09-21"), graph.colours()) == ({"a": "green"}, {"a": "red"})
    assert graph.checks("a", "2026-09-21")["rows"].description == "Adopted: 100 rows published, and not verified."
    assert graph.panel("a", PUBLISHED, "2026-09-21")["state"] == "adopted"
    assert graph.gate(key("a", "2026-09-21")).success
    assert (graph.panel("a")["landed"], graph.panel("a")["usual (an estimate)"]) == (10, 100)
    assert (
        graph.checks("a")["coverage"].description
        == "LOW_VOLUME: declared 1, landed 10 (usually about 100, an estimate)"
    )
