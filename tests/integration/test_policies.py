"""Each setting of a feed does what it says."""

from datetime import date

import pytest

from tests.support.lab import BATCH, DAY, feed_table, reasons, verdicts

A, B, C, ZERO = "tenant_a", "tenant_b", "tenant_c", "tenant_zero"


def decisions(batches):
    return {batch_id: batch["final_decision"] for batch_id, batch in batches.items()}


def owners(lab):
    return dict(lab.sql("select distinct tenant_id, batch_id from published_batch"))


def age(lab, interval, where="true"):
    lab.sql(f"update source_events set loaded_at = now() - %s::interval where {where}", interval)


def test_partitions_that_pass_go_out_and_the_held_one_follows(lab):
    lab.declare(publish="partition")
    lab.deliver(but=[C])
    assert lab.run()["final_decision"] == "RECOVER"
    assert lab.states() == {A: "published", B: "published", ZERO: "published", C: "held"}
    first = lab.published("_publication_id")

    lab.land(tenants={C: 2})
    assert lab.run()["publication"]["partitions_written"] == 1
    assert lab.published() == lab.landed()
    assert lab.published("_publication_id")[:4] == first


def test_a_finding_about_the_whole_batch_or_its_manifest_holds_every_partition(lab):
    lab.declare(publish="partition")
    for day, batch in enumerate(["stale", "no tenant", "bad manifest", "no date"], 1):
        lab.deliver(batch, day=date(2026, 1, day))
    age(lab, "7 hours", "batch_id = 'stale'")
    lab.sql("insert into source_events values ('x', null, '2026-01-02', 'no tenant', 1, now())")
    lab.sql("update expected_partitions set allow_empty = true where batch_id = 'bad manifest' and tenant_id = %s", A)
    lab.sql("insert into source_events values ('x', 'tenant_a', null, 'no date', 1, now())")
    lab.judge()
    assert owners(lab) == {B: "no date", C: "no date"}


def test_a_published_partition_that_goes_wrong_keeps_its_checked_rows(lab):
    lab.declare(publish="partition")
    lab.deliver()
    lab.run()
    lab.sql("update source_events set amount = 7; delete from source_events where record_id like '%/tenant_a/1'")
    assert lab.run()["final_decision"] == "RECOVER"
    assert lab.sql("select tenant_id, sum(amount) from published_batch group by 1 order by 1") == [
        (A, 30),
        (B, 14),
        (C, 14),
    ]


@pytest.mark.parametrize("audit", [[], ["--audit-only"]], ids=["run", "audit"])
def test_of_rivals_in_one_run_the_first_that_passes_has_the_partition(lab, audit):
    lab.deliver("3 oldest but short", {A: 2, B: 1}, but=[B])
    lab.deliver("2 next", {A: 1})
    lab.deliver("1 newest", {A: 3, C: 1})
    batches = lab.judge(*audit)
    assert decisions(batches) == {"3 oldest but short": "RECOVER", "2 next": "PUBLISH", "1 newest": "REJECT_MANIFEST"}
    assert reasons(batches["1 newest"]) == {(A, "PARTITION_ALREADY_PUBLISHED")}
    assert lab.published() == ([] if audit else ["2 next/tenant_a/1"])


def test_an_empty_partition_is_taken_too(lab):
    lab.deliver()
    lab.run()
    lab.deliver("again", {ZERO: 1})
    assert reasons(lab.run("again")) == {(ZERO, "PARTITION_ALREADY_PUBLISHED")}


@pytest.mark.parametrize("runs", [[["old", "new"]], [["old"], ["new"], ["old"]], [["new"], ["old"]]], ids=str)
def test_the_newest_restatement_stands_in_whatever_order_they_are_judged(lab, runs):
    lab.declare(overlap="replace")
    lab.deliver("old")
    lab.deliver("new", {A: 1, B: 0})
    for batches in runs:
        assert set(decisions(lab.judge(*(f"--batch={batch}" for batch in batches))).values()) == {"PUBLISH"}
    assert owners(lab) == {A: "new", C: "old"}
    assert lab.states("old") == {A: "superseded", B: "superseded", C: "published", ZERO: "published"}


def test_a_restated_batch_does_not_come_back_when_the_feed_begins_to_append(lab):
    lab.declare(overlap="replace")
    for batch in ("old", "new"):
        lab.deliver(batch, {A: 1})
        lab.run(batch)
    lab.declare(overlap="append")
    assert (lab.run("old")["final_decision"], lab.published("batch_id")) == ("PUBLISH", ["new"])
    assert lab.states("old") == {A: "superseded"}


def test_a_restatement_that_fails_or_is_no_newer_replaces_nothing(lab):
    lab.declare(overlap="replace")
    for batch in ("first", "tied", "undated"):
        lab.deliver(batch, {A: 1})
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '1 day'")
    lab.sql("update expected_partitions set manifest_created_at = null where batch_id = 'undated'")
    lab.deliver("short", {A: 1, B: 1}, but=[B])
    assert decisions(lab.judge()) == {
        "first": "PUBLISH",
        "tied": "REJECT_MANIFEST",
        "undated": "REJECT_MANIFEST",
        "short": "RECOVER",
    }
    assert owners(lab) == {A: "first"}


def test_a_partition_that_a_restatement_gives_up_goes_back_to_a_batch_judged_with_it(lab):
    lab.declare(overlap="replace", revisions="latest")
    lab.deliver("old", {A: 1})
    lab.deliver("new", {A: 1, B: 1})
    lab.judge()
    lab.sql("delete from source_events where batch_id = 'new'")
    lab.deliver("new", {B: 1}, revision="r2")
    lab.judge("--batch=old", "--batch=new")
    assert owners(lab) == {A: "old", B: "new"}


def test_appended_batches_share_a_partition_and_each_corrects_only_its_own_rows(lab):
    lab.declare(overlap="append")
    lab.deliver("09:00", {A: 2})
    lab.deliver("10:00", {A: 1})
    lab.judge()
    lab.sql("update source_events set amount = 1")
    lab.run("10:00")
    assert lab.published("amount") == [1, 10, 20]

    lab.declare(overlap="refuse")
    lab.sql("update source_events set amount = 2")
    assert set(decisions(lab.judge(command="sweep")).values()) == {"PUBLISH"}


def test_a_partition_that_was_fresh_stays_so_until_its_rows_change(lab):
    lab.declare(freshness_per="partition")
    lab.deliver(but=[C])
    age(lab, "2 hours", "tenant_id = 'tenant_a'")
    assert reasons(lab.run()) == {(C, "MISSING_DELIVERY")}

    table = feed_table(freshness_per="partition")
    table["config"]["freshness"] = {"warn_after": {"count": 1, "period": "hour"}}
    lab.declare(table)
    assert reasons(lab.run()) == {(C, "MISSING_DELIVERY")}

    lab.land(tenants={C: 2})
    lab.sql("update source_events set amount = 1 where tenant_id = 'tenant_a'")
    batch = lab.run()
    assert (batch["final_decision"], reasons(batch)) == ("HOLD", {(A, "STALE")})


def test_each_partition_is_aged_alone_and_the_fresh_ones_can_go_out(lab):
    lab.declare(freshness_per="partition", publish="partition")
    lab.deliver()
    age(lab, "9 hours", "tenant_id = 'tenant_a'")
    lab.sql("update source_events set loaded_at = null where tenant_id = 'tenant_b'")
    lab.sql("update delivery_completion set completed_at = now() - interval '7 hours'")
    assert reasons(lab.run()) == {(A, "STALE"), (B, "NO_TIMESTAMP"), (B, "NULL_LOADED_AT"), (ZERO, "STALE")}
    assert owners(lab) == {C: BATCH}


def test_on_stale_lets_out_what_is_only_old_and_marks_it(lab):
    lab.declare(on_stale="publish")
    lab.deliver("old", day="2026-01-01")
    lab.deliver("old and short", day="2026-01-02", but=[C])
    lab.deliver("future", day="2026-01-03")
    age(lab, "9 hours")
    age(lab, "-1 day", "batch_id = 'future'")
    batches = lab.judge()
    assert decisions(batches) == {"old": "PUBLISH", "old and short": "RECOVER", "future": "HOLD"}
    assert verdicts(batches["old"]) == ("pass", "error", "pass", "pass")
    assert [finding["accepted_by"] for finding in batches["old"]["findings"]] == ["on_stale"]
    assert lab.column("select distinct freshness from published_batch_status where batch_id = 'old'") == ["error"]


def test_only_the_feeds_zone_gives_dates_and_ages(lab, monkeypatch):
    monkeypatch.setenv("PGTZ", "Pacific/Kiritimati")
    monkeypatch.setenv("PGDATESTYLE", "German")
    lab.declare(timezone="America/Los_Angeles", business_date="sold_at::date", batch=None, completions=None)
    lab.sql(
        "drop table source_events; alter table expected_partitions drop batch_id;"
        "create table source_events as select 'x' as record_id, 'tenant_a' as tenant_id,"
        " timestamptz '2026-09-23 06:30Z' as sold_at, now() at time zone 'America/Los_Angeles' as loaded_at;"
        "insert into expected_partitions values ('tenant_a', '2026-09-22', 1, false, 'r1')"
    )
    assert decisions(lab.judge()) == {DAY: "PUBLISH"}
    assert lab.published("to_char(_gate_business_date, 'YYYY-MM-DD')") == [DAY]


@pytest.mark.parametrize(
    ("batch_type", "batch", "tenant_type", "tenant"),
    [
        ("bigint", "42", "uuid", "00000000-0000-0000-0000-00000000000a"),
        ("date", "2026-09-23", "smallint", "7"),
        ("varchar(20)", "b", "char(8)", "a"),
    ],
)
def test_batches_and_tenants_of_any_type_are_compared_as_text(lab, batch_type, batch, tenant_type, tenant):
    lab.deliver(batch, {tenant: 2})
    lab.sql(
        f"alter table source_events alter batch_id type {batch_type} using batch_id::{batch_type},"
        f" alter tenant_id type {tenant_type} using tenant_id::{tenant_type}, alter business_date type timestamp;"
        "alter table expected_partitions alter expected_row_count type text, alter business_date type text,"
        " alter allow_empty type smallint using allow_empty::int;"
        "alter table delivery_completion alter producer_complete type bigint using 1"
    )
    batches = lab.judge("--batch", batch, "--batch", "no such")
    assert decisions(batches) == {batch: "PUBLISH", "no such": "REJECT_MANIFEST"}
    assert lab.run(batch)["publication"]["rows_written"] == 0
    assert lab.published("_gate_tenant_id") == [tenant] * 2


def test_the_optional_control_columns_can_all_be_absent(lab):
    lab.deliver()
    lab.deliver("unproven", day="2026-01-01", but=[ZERO])
    lab.sql(
        "alter table expected_partitions drop allow_empty, drop manifest_revision, drop manifest_owner,"
        " drop manifest_created_at, drop delivery_deadline;"
        "alter table delivery_completion drop manifest_revision, drop producer_complete, drop declared_row_count"
    )
    batches = lab.judge()
    assert (batches[BATCH]["final_decision"], batches[BATCH]["manifest_revision"]) == ("PUBLISH", "unversioned")
    assert reasons(batches["unproven"]) == {(ZERO, "ZERO_COMPLETION_MISSING")}


@pytest.mark.parametrize(("key", "found"), [([], set()), (["tenant_id", "amount"], {(B, "DUPLICATE_KEY")})])
def test_a_key_may_be_absent_or_have_several_columns(lab, key, found):
    lab.declare(key=key)
    lab.deliver()
    lab.sql("update source_events set record_id = null, amount = case tenant_id when 'tenant_b' then 1 else amount end")
    assert reasons(lab.run()) == found


def test_keys_repeat_where_their_own_types_say_that_they_are_equal(lab):
    lab.declare(key=["amount", "small", "large", "code"])
    lab.deliver()
    lab.sql(
        "alter table source_events add small integer default 1, add large bigint, add code uuid;"
        "update source_events set code = md5(tenant_id)::uuid, large = 1;"
        "update source_events set amount = 10.00 where record_id like '%/tenant_a/2';"
        # These two hash alike and differ.
        "update source_events set amount = 10, large = 4294967296 where record_id like '%/tenant_b/2'"
    )
    assert reasons(lab.run()) == {(A, "DUPLICATE_KEY")}


def test_a_model_maps_a_manifest_with_other_names_and_follows_its_code(lab):
    lab.deliver()
    lab.sql("alter table expected_partitions rename expected_row_count to lines")
    model = "select *, {} as expected_row_count from {{{{ source('landing', 'expected_partitions') }}}}"
    lab.write("models/mapped.sql", model.format("lines * 2"))
    lab.write("models/mapped/in_a_folder_of_that_name.sql", "select 1 as one")
    lab.declare(manifest="mapped")
    assert (A, "ROW_COUNT_MISMATCH") in reasons(lab.run(BATCH, "--audit-only"))
    lab.write("models/mapped.sql", model.format("lines"))
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.column("select to_regclass('in_a_folder_of_that_name')") == [None]


def test_a_control_view_that_was_built_from_other_code_is_rebuilt_and_an_unchanged_one_is_left_alone(lab):
    model = "select * from {{ source('landing', 'expected_partitions') }}"
    lab.write("models/mapped.sql", model)
    lab.declare(manifest="mapped")
    lab.deliver()
    lab.run()
    lab.sql("create view owed as select tenant_id from mapped")
    lab.run()
    assert len(lab.column("select * from owed")) == 4

    lab.write("models/mapped.sql", model + " where tenant_id <> 'tenant_c'")
    assert lab.dbt("run", "--select", "mapped").success
    lab.write("models/mapped.sql", model)
    lab.deliver("next", day="2026-09-23", but=[C])
    assert reasons(lab.run("next")) == {(C, "MISSING_DELIVERY")}


def test_the_first_valid_revision_that_a_run_sees_is_the_authorized_one(lab):
    def revise(revision):
        lab.sql("update expected_partitions set manifest_revision = %s", revision)
        lab.sql("update delivery_completion set manifest_revision = %s", revision)

    lab.deliver(revision="audited", but=[C])
    assert lab.run(BATCH, "--audit-only")["authorization"] is None
    revise("unasked")
    assert (None, "MANIFEST_REVISION_MISMATCH") in reasons(lab.run(BATCH, "--revision", "r1"))
    revise("r1")
    assert lab.run()["authorization"]["method"] == "first seen"
    revise("r2")
    lab.land(tenants={C: 2}, revision="r2")
    assert reasons(lab.run()) == {(None, "MANIFEST_REVISION_MISMATCH")}


def test_a_manifest_may_grow_but_not_shrink_or_change(lab):
    for day, batch in enumerate(["grown", "shrunk", "lowered"], 1):
        lab.deliver(batch, {A: 1, B: 2}, date(2026, 1, day), but=[B])
    lab.judge()
    lab.expect("grown", {C: 1}, "2026-01-01")
    lab.sql("delete from expected_partitions where batch_id = 'shrunk' and tenant_id = 'tenant_b'")
    lab.sql("update expected_partitions set expected_row_count = 1 where batch_id = 'lowered'")
    lab.land("lowered", {B: 1}, "2026-01-03")
    batches = lab.judge()
    altered = {(None, "MANIFEST_ALTERED"), (B, "MANIFEST_ALTERED")}
    assert reasons(batches["shrunk"]) == reasons(batches["lowered"]) == altered
    assert reasons(batches["grown"]) == {(B, "MISSING_DELIVERY"), (C, "MISSING_DELIVERY")}

    lab.sql("delete from expected_partitions where tenant_id = 'tenant_c'")
    assert (C, "MANIFEST_ALTERED") in reasons(lab.run("grown"))


def test_under_manual_revisions_nothing_is_authorized_by_being_seen(lab):
    lab.declare(revisions="manual")
    lab.deliver()
    assert reasons(lab.run()) == {(None, "MANIFEST_NOT_AUTHORIZED")}
