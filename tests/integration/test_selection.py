"""Which batches a run takes."""

import pytest

from tests.support.lab import BATCH, SIGNED, reasons


@pytest.mark.parametrize("indexed", [False, True])
def test_with_no_selection_a_run_takes_what_is_open_or_changed(lab, indexed):
    if indexed:
        lab.sql("create index on source_events (batch_id)")
    for day, batch in enumerate(["done", "manifest grew", "completion came"], 1):
        lab.deliver(batch, day=f"2026-01-0{day}")
    lab.deliver("short", day="2026-01-04", but=["tenant_c"])
    lab.judge()
    lab.expect("manifest grew", {"tenant_d": 1}, "2026-01-02")
    lab.land("completion came", {"tenant_zero": 0}, "2026-01-03")
    lab.expect("only declared", day="2026-01-05")
    lab.land("only landed", day="2026-01-06")
    lab.sql("insert into source_events (record_id) values ('in no batch')")
    batches = lab.judge()
    assert set(batches) == {"short", "manifest grew", "completion came", "only declared", "only landed", None}
    assert batches[None]["findings"][0]["detail"] == "some rows of landing.source_events name no batch"


def test_an_audit_leaves_its_batches_open_and_a_run_with_nothing_to_do_succeeds(lab):
    lab.deliver()
    lab.judge("--audit-only")
    assert lab.published() == []
    assert set(lab.judge()) == {BATCH}
    done = lab.cli("run", "--json")
    assert (done.exit_code, done.json["batches"]) == (0, [])


def test_a_refused_batch_that_is_wholly_restated_is_no_longer_open(lab):
    lab.declare(overlap="replace")
    lab.deliver("broken", {"tenant_a": 1, "tenant_b": 1}, but=["tenant_b"])
    lab.deliver("mended", {"tenant_a": 1, "tenant_b": 1})
    assert (lab.cli("run").exit_code, set(lab.states("broken").values())) == (0, {"superseded"})
    assert lab.judge() == {}


def test_a_batch_whose_manifest_is_refused_fails_no_run_that_restates_all_of_it(lab):
    lab.declare(overlap="replace")
    lab.deliver()
    lab.run()
    for table in ("expected_partitions", "delivery_completion"):
        lab.sql(f"update {table} set manifest_revision = 'r2'")
    lab.deliver("fix")
    assert (lab.cli("run").exit_code, set(lab.published("batch_id"))) == (0, {"fix"})


def test_a_refused_batch_that_others_have_taken_over_is_forgotten_once_it_is_deleted(lab):
    lab.declare(publish="partition")
    lab.deliver("old", {"tenant_a": 1, "tenant_b": 1}, but=["tenant_b"])
    lab.judge()
    lab.cli("withdraw", "--batch", "old", *SIGNED)
    lab.deliver("new", {"tenant_a": 2, "tenant_b": 2})
    lab.run("new")
    assert lab.run("old")["final_decision"] == "REJECT_MANIFEST"
    for table in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"delete from {table} where batch_id = 'old'")
    assert (lab.cli("run").exit_code, lab.cli("status", "--json").json["feeds"][0]["incidents"]) == (0, [])


def test_a_partition_is_owed_again_when_its_restatement_is_dropped(lab):
    lab.declare(overlap="replace", revisions="latest", completions=None)
    lab.deliver("first", {"tenant_a": 1, "tenant_b": 1})
    lab.judge()
    lab.deliver("fix", {"tenant_a": 1, "tenant_b": 1})
    lab.judge()
    lab.expect("fix", {"tenant_a": 1}, revision="r2")
    lab.sql("delete from source_events where record_id = 'fix/tenant_b/1'")
    lab.judge()
    assert (lab.published(), lab.judge()) == (["first/tenant_b/1", "fix/tenant_a/1"], {})


def test_dates_select_whole_batches_declared_or_only_landed(lab):
    lab.deliver("before", day="2026-01-01")
    lab.deliver("spanning", {"tenant_a": 1}, "2026-01-02")
    lab.expect("spanning", {"tenant_a": 1}, "2025-12-01")
    lab.land("undeclared", day="2026-01-03")
    lab.deliver("after", day="2026-01-04")
    batches = lab.judge("--from", "2026-01-02", "--to", "2026-01-03")
    assert set(batches) == {"spanning", "undeclared"}
    assert reasons(batches["spanning"]) == {("tenant_a", "MISSING_DELIVERY")}


def test_dates_with_no_batch_are_not_a_success(lab):
    done = lab.cli("run", "--from", "2026-01-01", "--to", "2026-01-02", "--json")
    [batch] = done.json["batches"]
    assert (done.exit_code, batch["batch_id"], reasons(batch)) == (20, None, {(None, "MANIFEST_MISSING")})


def test_a_feed_that_falls_silent_is_reported_until_a_new_batch_comes(lab):
    lab.declare(due_every="26h")
    assert reasons(lab.judge()[None]) == {(None, "MANIFEST_MISSING")}
    lab.deliver()
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '27 hours'")
    assert {batch_id: batch["final_decision"] for batch_id, batch in lab.judge().items()} == {
        BATCH: "PUBLISH",
        None: "REJECT_MANIFEST",
    }
    lab.deliver("next", day="2026-09-23")
    assert set(lab.judge()) == {"next"}
    assert lab.column("select count(*) from batch_status where batch_id is null") == [0]


def test_a_value_that_cannot_be_read_makes_only_its_own_batch_unknown(lab):
    for day in (1, 2, 3):
        lab.deliver(f"b{day}", day=f"2026-01-0{day}")
    lab.sql("alter table source_events alter business_date type text")
    lab.sql("update source_events set business_date = 'soon' where record_id = 'b2/tenant_a/1'")
    done = lab.cli("run", "--json")
    assert [batch["final_decision"] for batch in done.json["batches"]] == ["PUBLISH", "UNKNOWN", "PUBLISH"]
    assert done.exit_code == 1
    assert "soon" in done.json["batches"][1]["problems"][0]


def test_a_batch_that_is_gone_stays_refused_until_it_owes_nothing(lab):
    lab.expect("mistyped", day="2026-01-01")
    lab.expect("hushed up", day="2026-01-02")
    lab.judge("--batch=mistyped", "--batch=hushed up", "--batch=never was")
    lab.sql("truncate expected_partitions")
    lab.deliver("right", day="2026-01-01")
    lab.judge()
    assert lab.column("select distinct batch_id from batch_status order by 1") == ["hushed up", "right"]
    assert (set(lab.states("hushed up").values()), lab.states("mistyped")) == ({"held"}, {})


def test_a_value_that_cannot_be_read_keeps_no_other_batch_from_being_selected(lab):
    for day in (1, 2, 3):
        lab.deliver(f"b{day}", day=f"2026-01-0{day}")
    lab.sql("alter table expected_partitions alter expected_row_count type text")
    lab.sql("update expected_partitions set expected_row_count = '' where batch_id = 'b3' and not allow_empty")
    assert [batch["final_decision"] for batch in lab.judge().values()] == ["PUBLISH", "PUBLISH", "UNKNOWN"]

    lab.sql("drop view published_batch_current; alter table published_batch alter business_date type text")
    lab.sql("alter table source_events alter business_date type text")
    lab.sql("update source_events set amount = 1; update source_events set business_date = '' where batch_id = 'b2'")
    assert [batch["final_decision"] for batch in lab.judge(command="sweep").values()] == ["PUBLISH", "UNKNOWN"]
    assert set(lab.judge("--from=2026-01-01", "--to=2026-01-01", "--audit-only")) == {"b1", "b2", "b3"}


def test_a_batch_that_is_called_off_is_reported_and_one_authorization_cancels_it(lab):
    lab.deliver("published", day="2026-01-01")
    lab.expect("called off", day="2026-01-02")
    lab.deliver("landed", day="2026-01-03", but=["tenant_c"])
    lab.judge()
    lab.sql("truncate expected_partitions")
    assert (None, "MANIFEST_MISSING") in reasons(lab.judge()["called off"])
    assert "still owed batch called off" in lab.cli("run", "--json").json["notices"][0]
    for batch in ("published", "landed", "never was"):
        assert lab.cli("authorize", "--batch", batch, *SIGNED).exit_code == 2

    done = lab.cli("authorize", "--from", "2026-01-01", "--to", "2026-01-03", *SIGNED, "--json").json
    assert [(one["batch_id"], one["cancelled"]) for one in done["authorizations"]] == [("called off", True)]
    named = lab.cli("run", "--batch", "called off", "--json").json
    assert (named["batches"], "cancelled by finance" in named["notices"][0], lab.states("called off")) == ([], True, {})
    assert len(lab.published()) == 6

    lab.land("called off", day="2026-01-02")
    assert lab.judge()["called off"]["final_decision"] == "REJECT_MANIFEST"
