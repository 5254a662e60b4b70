"""Minimums, tolerances, control totals, days off, and tests that are not the gate's."""

from datetime import UTC, date, datetime, timedelta

from partition_gate_dagster.gate.request import Request
from tests.support.lab import BATCH, feed_table, reasons

A = "tenant_a"


def deliver_each(lab, batches):
    """Deliver batches of one tenant, each on a date of its own, with no completion: {batch: (declared, landed)}."""
    for number, (name, (declared, landed)) in enumerate(batches.items()):
        day = date(2026, 1, 1) + timedelta(number)
        lab.expect(name, {A: declared}, day)
        lab.land(name, {A: landed}, day)
    lab.sql("truncate delivery_completion")


def complete(lab, batch, count):
    lab.sql(
        "insert into delivery_completion select batch_id, tenant_id, business_date, manifest_revision, true, %s, now()"
        " from expected_partitions where batch_id = %s",
        *(count, batch),
    )


def outcomes(batches):
    return {name: (one["final_decision"], *sorted(why for _, why in reasons(one))) for name, one in batches.items()}


def test_a_minimum_asks_for_some_rows_and_lets_no_purge_shrink_what_is_published(lab):
    lab.declare(counts="at_least")
    batches = {
        "more": (1, 5),
        "fewer": (3, 2),
        "none": (1, 0),
        "optional": (0, 2),
        "empty": (0, 0),
        "miscounted": (1, 5),
    }
    deliver_each(lab, batches)
    complete(lab, "empty", 0)
    complete(lab, "miscounted", 4)
    assert outcomes(lab.judge()) == {
        "more": ("PUBLISH",),
        "fewer": ("RECOVER", "ROW_COUNT_MISMATCH"),
        "none": ("HOLD", "MISSING_DELIVERY", "NO_TIMESTAMP"),
        "optional": ("PUBLISH",),
        "empty": ("PUBLISH",),
        "miscounted": ("RECOVER", "COMPLETION_COUNT_MISMATCH"),
    }
    published = lab.published()

    lab.sql("delete from source_events where record_id in ('more/tenant_a/1', 'optional/tenant_a/1')")
    assert outcomes(lab.judge(command="sweep")) == dict.fromkeys(("more", "optional"), ("RECOVER", "ROWS_REMOVED"))
    assert lab.published() == published
    complete(lab, "more", 4)
    assert lab.run("more")["publication"]["rows_removed"] == 5
    assert lab.published() == [row for row in published if row != "more/tenant_a/1"]


def test_a_tolerance_is_reported_and_a_schedule_waits_until_the_delivery_has_ended(lab):
    lab.declare(tolerance="10%")
    deliver_each(lab, {"exact": (10, 10), "near": (10, 9), "completed": (10, 11), "due": (10, 9), "far": (10, 8)})
    complete(lab, "completed", 10)
    lab.sql("update expected_partitions set delivery_deadline = now() where batch_id = 'due'")
    lab.run_with(Request(automatic=True))
    assert set(lab.published("batch_id")) == {"exact", "completed", "due"}
    assert lab.states("near") == {A: "waiting"}

    by_hand = lab.judge()
    assert outcomes(by_hand) == {"near": ("PUBLISH", "ROW_COUNT_MISMATCH"), "far": ("RECOVER", "ROW_COUNT_MISMATCH")}
    assert [finding["accepted_by"] for finding in by_hand["near"]["findings"]] == ["tolerance"]


def test_control_totals_are_summed_exactly_pinned_with_the_revision_and_watched_by_the_sweep(lab):
    lab.sql("alter table expected_partitions add amount_total numeric, add cents bigint")
    lab.declare(totals={"amount_total": "amount", "cents": "amount * 100"})
    deliver_each(lab, dict.fromkeys(("right", "a cent over", "undeclared", "no amounts", "not a number"), (2, 2)))
    lab.sql(
        "update expected_partitions set amount_total = 30.00, cents = 3000;"
        "update expected_partitions set cents = null where batch_id = 'undeclared';"
        "update source_events set amount = 10.01 where record_id = 'a cent over/tenant_a/1';"
        "update source_events set amount = null where batch_id = 'no amounts';"
        "update source_events set amount = 'NaN' where batch_id = 'not a number';"
        "update expected_partitions set amount_total = 'NaN' where batch_id = 'not a number'"
    )
    batches = lab.judge()
    wrong = ("RECOVER", "CONTROL_TOTAL_MISMATCH")
    assert outcomes(batches) == {
        "right": ("PUBLISH",),
        "undeclared": ("REJECT_MANIFEST", "MANIFEST_NULL_FIELD"),
        **dict.fromkeys(("a cent over", "no amounts", "not a number"), wrong),
    }
    assert "amount_total: declared 30.00, landed 30.01" in [f["detail"] for f in batches["a cent over"]["findings"]]

    lab.sql("update expected_partitions set amount_total = 30.01, cents = 3001 where batch_id = 'a cent over'")
    assert (A, "MANIFEST_ALTERED") in reasons(lab.run("a cent over"))
    lab.sql("update source_events set amount = 11 where record_id = 'right/tenant_a/1'")
    assert outcomes(lab.judge(command="sweep")) == {"right": wrong}
    assert lab.published("amount") == [10, 20]


def test_a_feed_is_not_silent_on_its_days_off(lab):
    lab.deliver()
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '73 hours'")
    today = datetime.now(UTC).date()
    yesterday, before = today - timedelta(1), today - timedelta(2)
    lab.declare(due_every="26h", days_off=[f"{yesterday:%A}", before])
    assert list(lab.judge()) == [BATCH]
    lab.declare(due_every="26h", days_off=[before])
    assert reasons(lab.judge()[None]) == {(None, "MANIFEST_MISSING")}


def test_a_test_can_be_kept_out_of_the_gate_and_an_empty_batch_runs_none(lab):
    ignored = {"not_null": {"config": {"meta": {"partition_gate": {"ignore": True}}}}}
    lab.declare(feed_table(table={"columns": [{"name": "amount", "data_tests": [ignored]}]}))
    lab.write("tests/has_rows.sql", "select 1 from {{ source('landing', 'source_events') }} having count(*) < 2")
    deliver_each(lab, {"two": (2, 2), "one": (1, 1), "empty": (0, 0)})
    complete(lab, "empty", 0)
    lab.sql("update source_events set amount = null")
    assert outcomes(lab.judge()) == {"two": ("PUBLISH",), "one": ("RECOVER", "ROW_TEST_FAILED"), "empty": ("PUBLISH",)}


def test_rows_need_a_total_and_float_noise_in_it_is_no_mismatch(lab):
    lab.sql("alter table expected_partitions add amount_total numeric")
    lab.declare(counts="at_least", totals={"amount_total": "amount"})
    declared = {"noise": "29.999999999999997", "15th digit": "29.9999999999999", "a cent": "1000000000000030.01"}
    deliver_each(lab, {"no total": (0, 2), **dict.fromkeys(declared, (2, 2))})
    lab.sql("update source_events set amount = amount + 1e15 where record_id = 'a cent/tenant_a/1'")
    for batch, total in declared.items():
        lab.sql("update expected_partitions set amount_total = %s where batch_id = %s", total, batch)
    batches = lab.judge()
    assert outcomes(batches) == {
        "no total": ("REJECT_MANIFEST", "MANIFEST_NULL_FIELD"),
        "noise": ("PUBLISH",),
        **dict.fromkeys(("15th digit", "a cent"), ("RECOVER", "CONTROL_TOTAL_MISMATCH")),
    }
    assert lab.cli("verify", lab.directory / batches["noise"]["evidence"], "--json").json["damage"] == []


def test_under_a_tolerance_a_completion_can_state_the_count_after_a_deletion(lab):
    lab.declare(tolerance="10%")
    deliver_each(lab, {"x": (20, 20)})
    lab.judge()
    lab.sql("delete from source_events where amount = 10")
    assert outcomes(lab.judge(command="sweep")) == {"x": ("RECOVER", "ROWS_REMOVED", "ROW_COUNT_MISMATCH")}
    complete(lab, "x", 19)
    assert (lab.judge()["x"]["final_decision"], lab.published()) == ("PUBLISH", lab.landed())
