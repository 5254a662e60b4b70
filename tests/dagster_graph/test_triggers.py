"""The sensor and the schedules, and the picture that they keep."""

import sys
from contextlib import closing
from datetime import date

import dagster as dg

from partition_gate_dagster.orchestration import event_log, feed_watch, gated_feed, mirror
from partition_gate_dagster.orchestration.instance_id import instance_id
from partition_gate_dagster.orchestration.partitions import tenant_key
from partition_gate_dagster.project.profile import read_profile
from tests.support.dagster_lab import PUBLISHED, QUIET, SOURCE, failure_of, key, wipe_storage
from tests.support.lab import BATCH, SIGNED, TENANTS

ALL_GREEN = dict.fromkeys(TENANTS, "green")
C_RED = {**ALL_GREEN, "tenant_c": "red"}
NEXT_DAY = "2026-09-23"


def test_new_completions_start_one_run_for_all_their_batches_and_an_unchanged_refusal_starts_none(graph, monkeypatch):
    assert graph.tick().skip_message == "Nothing has changed."
    graph.lab.deliver(but=["tenant_c"], due_in="-1 hour")
    graph.lab.deliver("2026-09-24", day=NEXT_DAY)
    assert graph.tick_and_run().success
    assert graph.colours() == C_RED
    assert graph.colours(PUBLISHED, NEXT_DAY) == ALL_GREEN
    runs = graph.instance.get_runs_count()
    with monkeypatch.context() as patch:
        # An idle tick runs no dbt, and never touches the landing table.
        patch.setitem(sys.modules, "dbt.cli.main", None)
        graph.lab.sql("alter table source_events rename to elsewhere")
        assert graph.tick().skip_message == "Nothing has changed."
        graph.lab.sql("alter table elsewhere rename to source_events")
        # A red partition stays red while the rolling window moves on.
        patch.setattr(gated_feed, "window", lambda feed: (date(2026, 9, 23), date(2026, 9, 27)))
        assert graph.tick().skip_message == "Nothing has changed."
    assert graph.colours() == C_RED
    assert graph.instance.get_runs_count() == runs == 2

    # This completion is older than the last run: it only committed late.
    graph.lab.land(tenants={"tenant_c": 2})
    graph.lab.sql(
        "update delivery_completion set completed_at = now() - interval '1 hour'"
        " where tenant_id = 'tenant_c' and batch_id = %s",
        BATCH,
    )
    tick = graph.tick()
    assert tick.run_requests[0].run_config["ops"]["judge"]["config"]["batches"] == [BATCH]
    graph.carry_out(tick)
    assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN
    assert len(graph.materializations()) == 8
    assert not graph.has_banner("tenant_c")
    assert not graph.has_banner("tenant_c", PUBLISHED)


def test_a_partition_waits_in_grey_until_its_deadline_and_then_turns_red_though_nothing_arrived(graph):
    assert graph.tick_and_run() is None
    graph.lab.expect(due_in="1 hour")
    graph.lab.sql(
        "update expected_partitions set delivery_deadline = now() + interval '3 seconds' where tenant_id = 'tenant_c'"
    )
    graph.lab.land(tenants={"tenant_a": 2})
    graph.tick_and_run()
    graph.lab.sql("select pg_sleep_until(min(delivery_deadline)) from expected_partitions")
    graph.tick_and_run()
    assert graph.colours() == {"tenant_a": "green", "tenant_c": "red"}
    assert graph.lab.states() == {
        "tenant_a": "held",
        "tenant_b": "waiting",
        "tenant_c": "held",
        "tenant_zero": "waiting",
    }
    assert graph.checks("tenant_b") == {}
    assert graph.tick_and_run() is None

    # A partition that passed, and then breaks before its deadline, does not stay green.
    graph.lab.land(tenants={"tenant_a": 2, "x" * 4000: 1})
    graph.tick_and_run()
    assert graph.colours() == {"tenant_a": "red", "tenant_c": "red"}
    assert not graph.checks("tenant_a")["rows"].passed

    graph.launch("judge")
    assert graph.colours() == dict.fromkeys(TENANTS, "red")


def test_a_manifest_that_never_came_fails_one_run(graph):
    graph.declare(due_every="26h")
    graph.lab.deliver()
    graph.lab.sql("update expected_partitions set manifest_created_at = now() - interval '27 hours'")
    assert "MANIFEST_MISSING: no new batch since" in failure_of(graph.tick_and_run())
    assert graph.tick_and_run() is None
    graph.lab.deliver("2026-09-24", day=NEXT_DAY)
    assert graph.tick_and_run().success
    assert graph.lab.cli("missing", "--json").json == {"partitions": []}


def test_the_sensor_notices_that_the_manifest_of_a_refused_batch_has_gone(graph):
    graph.lab.deliver(but=["tenant_c"], due_in="-1 hour")
    graph.tick_and_run()
    assert graph.colours() == C_RED
    graph.lab.sql("delete from expected_partitions")
    graph.tick_and_run()
    assert graph.colours() == dict.fromkeys(TENANTS, "red")
    assert graph.tick_and_run() is None


def test_a_run_with_no_decision_is_tried_again_at_once_and_then_after_a_wait(graph, monkeypatch):
    graph.lab.deliver()
    graph.lab.write("evidence", "a file where the folder should be")
    assert "evidence could not be written" in failure_of(graph.tick_and_run())
    assert not graph.tick_and_run().success
    assert "2 runs reached no decision" in graph.tick().skip_message
    (graph.lab.directory / "evidence").unlink()
    monkeypatch.setattr(feed_watch, "_FIRST_WAIT_SECONDS", 0)
    assert graph.tick_and_run().success
    assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN


def test_trickling_tenants_start_a_bounded_number_of_runs_and_the_last_one_is_not_kept_waiting(graph, monkeypatch):
    monkeypatch.setattr(feed_watch, "MOST_RUNS", 2)
    tenants = {f"tenant_{number}": 1 for number in range(8)}
    graph.lab.expect(tenants=tenants)
    started = []
    for tenant in tenants:
        graph.lab.land(tenants={tenant: 1})
        started.append(graph.tick_and_run() is not None)
    assert started == [True, True, False, False, False, False, False, True]
    assert len(graph.lab.published()) == 8


def test_one_run_is_in_flight_a_feed_until_its_worker_is_found_dead(graph):
    graph.lab.deliver()
    run = graph.instance.create_run_for_job(
        graph.job("judge"), status=dg.DagsterRunStatus.STARTED, tags=graph.job("judge").tags
    )
    assert run.run_id in graph.tick().skip_message
    graph.lab.sql("insert into dagster_step values (%s, %s, 'source_events')", instance_id(graph.instance), run.run_id)
    with closing(graph.lab.connect()) as worker:
        worker.cursor().execute(
            "select pg_advisory_lock(hashtextextended(%s, 0))",
            [f"analytics_partition_gate:source_events in run {run.run_id}"],
        )
        assert run.run_id in graph.tick().skip_message
        worker.cursor().execute("select pg_advisory_unlock_all()")
    assert graph.tick_and_run().success
    assert graph.instance.get_run_by_id(run.run_id).is_failure


def test_the_schedules_judge_a_feed_with_no_completions_and_sweep_it(graph):
    graph.declare(completions=None)
    graph.lab.expect(tenants={"tenant_a": 2}, due_in="-1 hour")
    graph.tick_and_run()
    graph.lab.land(tenants={"tenant_a": 2})
    assert graph.tick_and_run() is None
    context = dg.build_schedule_context(graph.instance)
    graph.carry_out(graph.definitions.resolve_schedule_def("source_events_open_batches").evaluate_tick(context))
    assert graph.colours(PUBLISHED) == {"tenant_a": "green"}

    graph.lab.sql("update source_events set amount = -amount")
    sweep = graph.definitions.resolve_schedule_def("source_events_daily_sweep")
    [request] = sweep.evaluate_tick(context).run_requests
    assert sweep.job.execute_in_process(QUIET | request.run_config, graph.instance).success
    assert graph.lab.published("amount") == [-20, -10]
    assert [m.metadata["publication_id"].value for m in graph.materializations()] == [2, 1]


def test_in_an_ungated_target_no_trigger_starts_a_run(graph):
    graph.declare(ungated_targets=[read_profile(graph.lab.directory).target])
    graph.lab.deliver()
    context = dg.build_schedule_context(graph.instance)
    ticks = [graph.tick(), *(schedule.evaluate_tick(context) for schedule in graph.definitions.schedules)]
    assert ["ungated_targets" in tick.skip_message for tick in ticks] == [True] * 4


def test_a_verdict_from_the_command_line_shows_in_a_tick_and_is_rebuilt_after_any_loss(graph):
    graph.lab.deliver(but=["tenant_c"])
    graph.lab.deliver("2026-09-24", day=NEXT_DAY)
    graph.lab.judge()

    def picture():
        assert graph.tick().skip_message == "Nothing has changed."
        coverage = graph.checks("tenant_c")["coverage"]
        return (
            graph.colours(),
            graph.colours(PUBLISHED),
            graph.colours(PUBLISHED, NEXT_DAY),
            coverage.description,
            graph.pane()[0],
        )

    shown = picture()
    assert shown == (C_RED, {"tenant_c": "red"}, ALL_GREEN, "MISSING_DELIVERY: declared 2, landed 0", False)
    wipe_storage()
    assert picture() == shown == picture()

    for run in graph.instance.get_runs():
        graph.instance.delete_run(run.run_id)
    graph.instance.wipe_asset_cached_status([SOURCE, PUBLISHED])
    assert graph.colours().get("tenant_c") is None
    assert picture() == shown
    assert len(graph.materializations()) == 4

    graph.instance.wipe_assets([SOURCE, PUBLISHED])
    assert picture() == shown

    # Without its notes, as after an upgrade, the sensor still records no publication twice.
    graph.lab.sql("delete from dagster_day")
    assert picture() == shown
    assert len(graph.materializations()) == 4

    # A run that dies before its step leaves its keys red and their checks planned.
    tags = {
        "dagster/asset_partition_range_start": key("tenant_a"),
        "dagster/asset_partition_range_end": key("tenant_a", "2026-09-24"),
    }
    graph.instance.report_run_failed(graph.instance.create_run_for_job(graph.job("gate"), tags=tags))
    assert graph.colours(day="2026-09-24") == {"tenant_a": "red"}
    assert picture() == shown
    assert graph.colours(day="2026-09-24") == {}
    assert [check.passed for check in graph.checks("tenant_a", "2026-09-24").values()] == [True] * 4
    assert len(graph.materializations()) == 4


def test_any_tenant_name_is_a_key_and_an_appended_partition_is_red_while_any_of_its_batches_fails(graph):
    graph.declare(overlap="append")
    names = ["O'Neil | {{ 1 }} /é,[x]", "a...b", "line\nbreak", "50%", "%7C", " padded ", "", "007"]
    graph.lab.deliver("09:00", dict.fromkeys(names, 1), but=names[:1], due_in="-1 hour")
    graph.lab.deliver("10:00", {names[0]: 1})
    graph.tick_and_run()
    assert graph.colours() == {tenant_key(name): "red" if name == names[0] else "green" for name in names}
    graph.lab.land("09:00", {names[0]: 1})
    assert graph.gate(key(tenant_key(names[0]))).success
    assert graph.colours() == graph.colours(PUBLISHED) == {tenant_key(name): "green" for name in names}
    assert graph.panel(tenant_key(names[0]), PUBLISHED)["dagster/partition_row_count"] == 2


def test_a_large_feed_records_in_bulk_and_only_failing_checks_and_their_recoveries(graph, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_KEYS_WITH_ALL_CHECKS", 10)
    monkeypatch.setattr(event_log, "_MOST_IN_STREAM", 0)
    graph.declare(loader="tests.support.loaders:load")
    graph.lab.deliver(but=["tenant_b", "tenant_c"])
    graph.launch("judge")
    assert graph.colours() == {**C_RED, "tenant_b": "red"}
    assert graph.checks("tenant_a") == {}
    assert graph.materializations(SOURCE)[0].metadata["coverage"].value == "pass"
    assert graph.launch("recover").success
    assert {name: check.passed for name, check in graph.checks("tenant_c").items()} == {"coverage": True}
    assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN


def test_a_waiver_shows_its_reason_and_expiry_and_its_end_turns_the_partition_red_again(graph):
    graph.declare(owners={"consumer": "finance-ops"})
    graph.lab.deliver(but=["tenant_c"])
    form = {"batch": BATCH, "by": "team:finance_ops", "reason": "outage", "expires": "2099-01-01T12:00Z"}
    assert "Name the tenants" in failure_of(graph.launch("waive", **form))
    assert graph.launch("waive", tenants=["tenant_c"], **form).success
    assert graph.colours() == ALL_GREEN
    assert graph.panel("tenant_c", PUBLISHED)["state"] == "waived"
    waiver = "waiver 1 by finance-ops (outage) expires at 2099-01-01 12:00:00 UTC"
    assert graph.panel("tenant_c")["waiver"] == graph.panel("tenant_c", PUBLISHED)["waiver"] == waiver
    assert "waiver" not in graph.panel("tenant_a")

    graph.lab.cli("waive", "--revoke", 1, *SIGNED)
    graph.tick_and_run()
    assert graph.colours() == C_RED
    assert graph.colours(PUBLISHED) == ALL_GREEN
    for asset in (SOURCE, PUBLISHED):
        assert "(outage) has ended: it was revoked at" in graph.panel("tenant_c", asset)["waiver"]
    assert len(graph.materializations()) == 4


def test_a_partition_that_a_new_revision_drops_fails_no_check_and_the_batch_is_not_kept_waiting(graph, monkeypatch):
    graph.lab.deliver(tenants={"a": 1, "b": 1}, but=["b"], due_in="-1 hour")
    graph.tick_and_run()
    assert graph.colours() == {"a": "green", "b": "red"}
    monkeypatch.setattr(feed_watch, "MOST_RUNS", 1)
    graph.lab.expect(tenants={"a": 1}, revision="r2")
    graph.lab.sql("update delivery_completion set manifest_revision = 'r2'")
    assert graph.lab.cli("authorize", "--batch", BATCH, "--revision", "r2", *SIGNED).exit_code == 0
    assert graph.tick_and_run().success
    assert graph.colours() == graph.colours(PUBLISHED) == {"a": "green"}
    assert [check.passed for check in graph.checks("b").values()] == [True] * 4
    assert (graph.panel("b")["state"], graph.panel("b")["reason"]) == ("no longer declared", "none")
    assert graph.pane() == (True, "Passes for 1 partition.")
    assert not graph.has_banner("b")


def test_a_refusal_outside_the_calendar_fails_its_run_unless_it_is_not_yet_due(graph):
    graph.lab.deliver("early", day="2026-10-01", but=["tenant_c"])
    graph.lab.deliver("old", day="2026-08-01", but=["tenant_c"], due_in="-1 hour")
    summary, *named = failure_of(graph.tick_and_run()).splitlines()
    assert "the feed's `calendar` is 2026-09-20 to 2026-09-26" in summary
    assert named == ["tenant_c on 2026-08-01 (batch old): MISSING_DELIVERY"]
    assert graph.tick_and_run() is None


def test_a_manifest_value_that_cannot_be_read_does_not_keep_the_sensor_from_other_batches(graph):
    graph.lab.deliver()
    graph.lab.deliver("garbled", day="2026-09-23")
    graph.lab.sql("alter table expected_partitions alter expected_row_count type text")
    graph.lab.sql("update expected_partitions set expected_row_count = 'two' where batch_id = 'garbled'")
    assert not graph.tick_and_run().success
    assert set(graph.lab.published("batch_id")) == {BATCH}


def test_a_revision_can_be_authorized_from_dagster(graph):
    graph.declare(revisions="manual")
    graph.lab.deliver()
    graph.tick_and_run()
    assert not graph.checks("tenant_a")["manifest"].passed
    assert "has no revision r9" in failure_of(graph.launch("authorize", batch=BATCH, revision="r9", by="x", reason="y"))
    assert graph.launch("authorize", batch=BATCH, revision="r1", by="billing", reason="reviewed").success
    assert graph.colours(PUBLISHED) == ALL_GREEN
