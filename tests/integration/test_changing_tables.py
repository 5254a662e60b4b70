"""Tables that are updated in place: moved rows, deleted rows, corrections and half loads."""

from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.lab import BATCH, DAY, SIGNED, reasons

MIRROR = {"batch": None, "completions": None, "counts": "at_least", "key_scope": "feed"}
ROWS = "(record_id, tenant_id, business_date, amount)::text"
MONDAY, TUESDAY = "2026-09-21", "2026-09-22"


def mirror(lab, sizes):
    """Declare a minimum of one row for each (tenant, date), and land that many. A key is `north-2026-09-21-1`."""
    for (tenant, day), rows in sizes.items():
        lab.sql(
            "insert into expected_partitions (tenant_id, business_date, expected_row_count, allow_empty,"
            " manifest_revision) values (%s, %s, 1, false, 'r1');"
            "insert into source_events (record_id, tenant_id, business_date, amount, loaded_at)"
            " select concat_ws('-', %s, %s, n), %s, %s, n, now() - interval '2 minutes' from generate_series(1, %s) n",
            *(tenant, day) * 3,
            rows,
        )


def four_days(lab, **settings):
    lab.declare(**MIRROR | settings)
    mirror(lab, {(tenant, day): 20 for tenant in ("north", "south") for day in (MONDAY, TUESDAY)})
    assert (lab.cli("run").exit_code, lab.published(ROWS)) == (0, lab.landed(ROWS))


def change(lab, assignment, key=f"north-{MONDAY}-1"):
    lab.sql(f"update source_events set {assignment} where record_id = %s", key)


def test_a_plain_run_publishes_a_moved_row_once_in_its_new_place(lab):
    four_days(lab)
    assert lab.sql("select 1 from pg_indexes where tablename = 'published_batch' and indexdef like '%(record_id)'")
    for move in (f"business_date = '{TUESDAY}'", "tenant_id = 'south'", "amount = 99"):
        change(lab, f"{move}, loaded_at = now()")
        assert (lab.cli("run").exit_code, lab.published(ROWS)) == (0, lab.landed(ROWS))
    assert lab.judge() == {}

    # Naming the batch that it left brings the one that it entered.
    change(lab, f"business_date = '{MONDAY}'")
    assert (set(lab.judge("--batch", TUESDAY)), lab.published(ROWS)) == ({MONDAY, TUESDAY}, lab.landed(ROWS))


@pytest.mark.parametrize("publish", ["batch", "partition"])
def test_both_ends_of_a_move_change_together_or_not_at_all(lab, publish):
    four_days(lab, publish=publish, max_removed="50%")
    before = lab.published(ROWS)
    change(lab, f"business_date = '{TUESDAY}', loaded_at = now()")
    for broken, waits, reason in ((MONDAY, TUESDAY, "DUPLICATE_KEY"), (TUESDAY, MONDAY, "ROWS_REMOVED")):
        change(lab, "loaded_at = null", f"north-{broken}-2")
        assert reasons(lab.judge()[waits]) == {("north", reason)}
        assert lab.published(ROWS) == before
        change(lab, "loaded_at = now()", f"north-{broken}-2")
    assert (lab.cli("run").exit_code, lab.published(ROWS)) == (0, lab.landed(ROWS))


def test_a_row_that_moves_within_its_batch_is_not_lost_under_either_scope(lab):
    four_days(lab, key_scope="batch", publish="partition", max_removed="50%")
    before = lab.published(ROWS)
    change(lab, "tenant_id = 'south', loaded_at = null")
    assert reasons(lab.run(MONDAY)) == {("south", "NULL_LOADED_AT"), ("north", "ROWS_REMOVED")}
    assert lab.published(ROWS) == before
    lab.declare(**MIRROR | {"key_scope": "batch"})
    change(lab, "loaded_at = now()")
    assert (lab.cli("run").exit_code, lab.published(ROWS)) == (0, lab.landed(ROWS))


def test_a_key_goes_out_once_whether_its_copies_come_together_apart_or_after_a_purge(lab):
    lab.declare(overlap="append", key_scope="feed")
    for batch in ("first", "second"):
        lab.deliver(batch, {"tenant_a": 2})
    lab.sql("update source_events set record_id = 'same' where amount = 10")
    for _ in range(2):
        assert reasons(lab.judge()["second"]) == {("tenant_a", "DUPLICATE_KEY")}
    lab.sql("delete from source_events where batch_id = 'first'")
    assert {name: reasons(batch) for name, batch in lab.judge().items()} == {"second": {("tenant_a", "DUPLICATE_KEY")}}
    assert lab.published() == ["first/tenant_a/2", "same"]


def test_a_key_is_not_held_against_a_batch_that_does_not_go_out_itself(lab):
    lab.declare(overlap="append", key_scope="feed")
    lab.deliver("published", {"tenant_a": 1})
    lab.judge()
    lab.deliver("broken", {"tenant_a": 2})
    lab.deliver("sent again", {"tenant_a": 1})
    lab.sql("update source_events set record_id = 'published/tenant_a/1' where record_id = 'broken/tenant_a/2'")
    lab.sql("update source_events set record_id = 'broken/tenant_a/1' where batch_id = 'sent again'")
    assert {name: batch["final_decision"] for name, batch in lab.judge().items()} == {
        "broken": "RECOVER",
        "sent again": "PUBLISH",
    }


def test_a_row_is_not_lost_to_a_settled_partition(lab):
    lab.declare(**MIRROR, landing_retention="30d", max_removed="50%")
    today = str(datetime.now(UTC).date())
    mirror(lab, {("north", "2020-01-01"): 4, ("north", today): 4})
    lab.judge()
    before = lab.published(ROWS)
    change(lab, "business_date = '2020-01-01', loaded_at = now()", f"north-{today}-1")
    assert (reasons(lab.judge()[today]), lab.published(ROWS)) == ({("north", "ROWS_REMOVED")}, before)


def test_a_row_that_a_restatement_moves_waits_for_its_new_date(lab):
    lab.declare(overlap="replace", key_scope="feed", publish="partition", completions=None)
    lab.deliver("first", {"tenant_a": 2}, MONDAY)
    lab.judge()
    before = lab.published(ROWS)
    lab.deliver("fix", {"tenant_a": 1}, MONDAY)
    lab.expect("fix", {"tenant_a": 2}, TUESDAY)
    lab.sql("insert into source_events values ('first/tenant_a/2', 'tenant_a', %s, 'fix', 1, now())", TUESDAY)
    assert (("tenant_a", "ROWS_REMOVED") in reasons(lab.judge()["fix"]), lab.published(ROWS)) == (True, before)


def test_a_restatement_may_repeat_the_keys_that_it_replaces(lab):
    lab.declare(overlap="replace", key_scope="feed")
    for batch in (BATCH, "fix"):
        lab.deliver(batch, {"tenant_a": 2})
        lab.sql("update source_events set record_id = amount")
        assert lab.cli("run").exit_code == 0
    assert lab.published("batch_id") == ["fix", "fix"]


def test_a_few_deleted_rows_go_and_a_half_emptied_table_removes_nothing(lab):
    lab.sql("alter table source_events add is_deleted boolean default false")
    four_days(lab, deleted="is_deleted", max_removed="10%")
    lab.sql("update source_events set is_deleted = true, loaded_at = now() where amount <= 2")
    assert (lab.cli("run").exit_code, lab.published()) == (0, lab.landed(where="not is_deleted"))
    published = lab.published()

    lab.sql("update source_events set is_deleted = true, loaded_at = now() where business_date = %s", MONDAY)
    lab.sql("delete from source_events where business_date = %s and amount > 10", TUESDAY)
    change(lab, "loaded_at = now()", f"north-{TUESDAY}-3")
    batches = lab.judge()
    assert ("south", "MISSING_DELIVERY") in reasons(batches[MONDAY])
    assert reasons(batches[TUESDAY]) == {("north", "ROWS_REMOVED"), ("south", "ROWS_REMOVED")}
    assert lab.published() == published


def weeks_before(day, weeks=4):
    return [date.fromisoformat(day) - timedelta(7 * ago) for ago in range(weeks, 0, -1)]


def test_a_half_load_is_held_until_its_rows_or_a_completion_come(lab):
    lab.declare(**MIRROR | {"min_volume": "60%", "completions": "delivery_completion", "publish": "partition"})
    usual = {"short": 200, "confirmed": 200, "whole": 200, "tiny": 4}
    mirror(lab, {(tenant, day): rows for tenant, rows in usual.items() for day in weeks_before(DAY)})
    lab.judge()
    mirror(lab, {(tenant, DAY): rows for tenant, rows in {"short": 90, "confirmed": 90, "whole": 150}.items()})
    mirror(lab, {("tiny", DAY): 1, ("new", DAY): 1})
    batch = lab.judge()[DAY]
    assert reasons(batch) == {("short", "LOW_VOLUME"), ("confirmed", "LOW_VOLUME")}
    assert batch["findings"][0]["detail"] == (
        "about 200 rows are usual, an estimate from 2026-08-25, 2026-09-01, 2026-09-08, 2026-09-15"
    )
    shown = "select tenant_id, usual_row_count from published_batch_status where business_date = %s"
    assert dict(lab.sql(shown, DAY)) == usual | {"new": None}

    lab.sql("insert into delivery_completion values (%s, 'confirmed', %s, 'r1', true, 90, now())", DAY, DAY)
    lab.sql("insert into source_events select n, 'short', %s, null, 1, now() from generate_series(1, 100) n", DAY)
    assert (lab.cli("run").exit_code, lab.published()) == (0, lab.landed())


def test_a_tenant_that_shrinks_needs_one_waiver_and_held_days_never_become_usual(lab):
    lab.declare(**MIRROR | {"min_volume": "60%"})
    days = weeks_before(DAY, 8)
    mirror(lab, {("north", day): 100 if day < days[4] else 30 for day in days})
    held = {str(day) for day in days[4:]}
    assert {name for name, batch in lab.judge().items() if reasons(batch)} == held
    assert reasons(lab.run(str(days[-1]))) == {("north", "LOW_VOLUME")}

    assert lab.cli("waive", "--batch", days[4], "--expires", "3650d", *SIGNED).exit_code == 0
    assert (lab.cli("run").exit_code, lab.published()) == (0, lab.landed())
    mirror(lab, {("north", DAY): 10})
    assert reasons(lab.judge()[DAY]) == {("north", "LOW_VOLUME")}
