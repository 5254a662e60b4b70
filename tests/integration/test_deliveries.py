"""Several feeds in one command, and feeds that share a `delivery`."""

import pytest

from tests.support.lab import BATCH, SIGNED, feed_table, reasons

COUNTS = "select (select count(*) from published_batch), (select count(*) from published_items)"


def by_feed(done):
    return {(batch["feed"], batch["batch_id"]): batch for batch in done.json["batches"]}


def test_a_batch_goes_out_in_every_table_or_in_none(lab):
    lab.deliver()
    lab.deliver("no items", day="2026-09-23")
    lab.add_items("batch_id <> 'no items' and tenant_id <> 'tenant_c'", delivery="sales")
    done = lab.cli("run", "--feed", "source_events", "--json")
    batches = by_feed(done)
    assert (done.exit_code, lab.sql(COUNTS)) == (20, [(0, 0)])
    assert reasons(batches["items", BATCH]) == {("tenant_c", "MISSING_DELIVERY")}
    for batch in (BATCH, "no items"):
        [waiting] = batches["source_events", batch]["findings"]
        assert (waiting["reason"], waiting["detail"]) == ("DELIVERY_INCOMPLETE", "items does not pass")
    assert lab.cli("waive", "--feed", "source_events", "--batch", BATCH, "--expires", "1h", *SIGNED).exit_code == 2

    lab.sql("insert into items select * from source_events where batch_id = %s and tenant_id = 'tenant_c'", BATCH)
    assert lab.cli("run", "--feed", "items", "--batch", BATCH).exit_code == 0
    assert lab.sql(COUNTS) == [(6, 6)]
    assert len(lab.sql("select xmin::text from published_batch union select xmin::text from published_items")) == 1

    lab.cli("withdraw", "--feed", "items", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    lab.cli("erase", "--feed", "items", "--tenant", "tenant_b", *SIGNED)
    assert lab.sql(COUNTS) == [(2, 2)]


def test_partitions_go_out_together_and_a_failed_write_undoes_both_tables(lab):
    lab.deliver()
    lab.add_items("tenant_id <> 'tenant_c'", delivery="sales", publish="partition")
    batches = by_feed(lab.cli("run", "--all", "--json"))
    assert reasons(batches["source_events", BATCH]) == {("tenant_c", "DELIVERY_INCOMPLETE")}
    assert lab.sql(COUNTS) == [(4, 4)]

    lab.sql("insert into items select * from source_events where tenant_id = 'tenant_c'")
    for table in ("published_batch", "published_items"):
        lab.sql(f"alter table {table} add constraint no_c check (tenant_id <> 'tenant_c')")
        assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (1, [(4, 4)])
        lab.sql(f"alter table {table} drop constraint no_c")
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (0, [(6, 6)])


def test_every_named_feed_is_judged_and_one_that_is_broken_stops_no_other(lab):
    lab.deliver()
    lab.add_items("tenant_id <> 'tenant_c'")
    both = ("--feed", "items", "--feed", "source_events")
    assert (lab.cli("run", *both).exit_code, lab.sql(COUNTS)) == (20, [(6, 0)])
    assert lab.cli("status", *both).exit_code == 2

    lab.sql("drop table items; update source_events set amount = 1")
    done = lab.cli("sweep", "--all", "--json")
    assert (done.exit_code, list(done.json["errors"]), set(lab.published("amount"))) == (1, ["items"], {1})


def with_own_manifests(lab, **settings):
    lab.sql("create table items as table source_events; create table items_manifest as table expected_partitions")
    settings |= {"delivery": "sales", "completions": None}
    items = feed_table("items", **settings, publish_as="published_items", manifest="items_manifest")
    lab.declare(feed_table(**settings), items, {"name": "items_manifest"})


def test_feeds_that_lack_the_same_partition_do_not_blame_each_other_and_one_ruling_covers_both(lab):
    lab.deliver(but=["tenant_c"])
    lab.add_items(delivery="sales")
    assert [reasons(batch) for batch in by_feed(lab.cli("run", "--all", "--json")).values()] == [
        {("tenant_c", "MISSING_DELIVERY")}
    ] * 2
    whole = ("--feed", "items", "--delivery", "--batch", BATCH, *SIGNED, "--json")
    assert len(lab.cli("waive", *whole, "--expires", "1h").json["waivers"]) == 2
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (0, [(4, 4)])

    lab.sql("delete from expected_partitions where tenant_id = 'tenant_c'")
    assert lab.cli("run", "--all").exit_code == 20
    assert len(lab.cli("authorize", *whole).json["authorizations"]) == 2
    assert (lab.cli("run", "--all").exit_code, "tenant_c" in lab.states()) == (0, False)

    lab.cli("withdraw", "--feed", "items", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    lab.sql("update items set amount = 1")
    done = lab.cli("run", "--all")
    assert "source_events still has the rows that were withdrawn" in done.stdout
    assert ("withdraw --undo" in done.stdout, "the producer must act" in done.stdout) == (True, False)


def test_manifests_that_order_two_restatements_differently_do_not_part_a_delivery(lab):
    for batch in ("b1", "b2"):
        lab.deliver(batch, {"tenant_a": 1})
    with_own_manifests(lab, overlap="replace")
    lab.sql("update items_manifest set manifest_created_at = now() where batch_id = 'b1'")
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (20, [(0, 0)])

    lab.sql("truncate items_manifest; insert into items_manifest table expected_partitions")
    lab.cli("authorize", "--feed", "items", "--batch", "b1", *SIGNED)
    assert lab.cli("run", "--all").exit_code == 0
    assert (
        lab.column("select batch_id from published_batch union all select batch_id from published_items") == ["b2"] * 2
    )


def test_of_two_batches_for_one_partition_every_table_takes_the_one_that_is_whole(lab):
    for batch in ("b1", "b2"):
        lab.deliver(batch, {"tenant_a": 2})
    with_own_manifests(lab)
    lab.sql("delete from source_events where record_id = 'b1/tenant_a/1'")
    lab.cli("run", "--all")
    assert (lab.published("batch_id"), lab.column("select batch_id from published_items")) == (["b2"] * 2, ["b2"] * 2)


def test_manifests_that_put_two_batches_for_one_partition_in_different_orders_publish_neither(lab):
    for batch in ("b1", "b2"):
        lab.deliver(batch, {"tenant_a": 1})
    with_own_manifests(lab)
    lab.sql("update items_manifest set manifest_created_at = now() where batch_id = 'b1'")
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (20, [(0, 0)])
    assert (lab.cli("run", "--all", "--batch", "b2").exit_code, lab.sql(COUNTS)) == (0, [(1, 1)])


def test_a_feed_with_nothing_left_to_deliver_does_not_hold_its_delivery(lab):
    lab.deliver(tenants={"tenant_a": 2, "tenant_b": 2})
    with_own_manifests(lab)
    lab.sql("delete from items where tenant_id = 'tenant_b'; delete from items_manifest where tenant_id = 'tenant_b'")
    lab.cli("run", "--all")
    lab.cli("erase", "--feed", "items", "--tenant", "tenant_a", *SIGNED)
    assert (lab.cli("run", "--all").exit_code, len(lab.sql("table published_batch_current"))) == (0, 2)

    lab.deliver("no items", {"tenant_b": 1}, "2026-09-23")
    assert (None, "MANIFEST_MISSING") in reasons(by_feed(lab.cli("run", "--all", "--json"))["items", "no items"])
    assert (
        "cancelled" not in lab.cli("authorize", "--feed", "items", "--batch", "no items", "--delivery", *SIGNED).stdout
    )
    assert "is cancelled" in lab.cli("authorize", "--feed", "items", "--batch", "no items", *SIGNED).stdout
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (0, [(3, 0)])


@pytest.mark.parametrize("erased_from", ["sales", None])
def test_a_feed_that_joins_a_delivery_takes_over_what_was_taken_back(lab, erased_from):
    lab.deliver()
    lab.sql("create table items as table source_events")
    lab.declare(feed_table(delivery=erased_from), feed_table("items", publish_as="published_items"))
    lab.cli("run", "--all")
    erase = ("erase", "--feed", "source_events", "--tenant", "tenant_a", *SIGNED)
    lab.cli(*erase)
    lab.cli("withdraw", "--feed", "source_events", "--batch", BATCH, "--tenant", "tenant_b", *SIGNED)
    lab.declare(feed_table(delivery="sales"), feed_table("items", publish_as="published_items", delivery="sales"))
    if erased_from is None:
        refused = lab.cli("run", "--all")
        assert (refused.exit_code, "Erase it there too" in refused.stderr, lab.sql(COUNTS)) == (2, True, [(2, 6)])
        lab.cli(*erase)
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (20, [(2, 2)])
    lab.cli("withdraw", "--undo", "--feed", "items", "--batch", BATCH, *SIGNED)
    assert (lab.cli("run", "--all").exit_code, lab.sql(COUNTS)) == (0, [(4, 4)])
