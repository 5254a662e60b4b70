"""Several feeds in one command, and feeds that share a `delivery`."""

from tests.support.lab import BATCH, SIGNED, reasons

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
