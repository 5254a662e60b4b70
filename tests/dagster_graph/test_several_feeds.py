"""The sensor that watches all the feeds of a project, and feeds that cannot be judged."""

import time
from contextlib import closing

import dagster as dg

from partition_gate_dagster import feed_partitions, partitioned_dbt_assets
from partition_gate_dagster.orchestration import internals
from tests.support.dagster_lab import CALENDAR, PUBLISHED, SOURCE, failure_of, wipe_storage
from tests.support.lab import feed_table

ITEMS = dg.AssetKey(["landing", "items"])


class ProjectSensor:
    def __init__(self, graph):
        self.graph, self.cursor = graph, None
        [self.sensor] = [sensor for sensor in graph.definitions.sensors if sensor.name.endswith("_feeds")]

    def tick(self):
        """Carry out the runs that one tick asks for, and return their feeds."""
        graph = self.graph
        context = dg.build_sensor_context(graph.instance, self.cursor, definitions=graph.definitions)
        tick = self.sensor.evaluate_tick(context)
        self.cursor, feeds = tick.cursor, []
        for request in tick.run_requests:
            feeds.append(request.job_name.removesuffix("_judge"))
            graph.launch("judge", request.tags, feeds[-1], **request.run_config["ops"]["judge"]["config"])
        return feeds


def test_one_sensor_runs_each_feed_that_is_not_paused_or_locked_and_keeps_dagster_up_to_date(graph, monkeypatch):
    lab = graph.lab
    lab.deliver(tenants={"a": 1})
    lab.sql("create table items as table source_events; create table item_counts as table expected_partitions")
    lab.write("models/item_manifest.sql", "select * from landing.item_counts")
    items = feed_table("items", publish_as="published_items", manifest="item_manifest", calendar=CALENDAR)
    lab.declare(feed_table(calendar=CALENDAR), items)
    sensor = ProjectSensor(graph)
    with monkeypatch.context() as patch:
        stopped = {"source_events_completions": internals.SensorState(False, time.time())}
        patch.setattr(internals, "sensor_states", lambda _: stopped)
        assert sensor.tick() == ["items"]
    assert len(graph.materializations(dg.AssetKey("item_manifest"))) == 1

    with closing(lab.connect(autocommit=False)) as loader:
        loader.cursor().execute("lock table item_counts")
        assert sensor.tick() == ["source_events"]
    assert sensor.tick() == []
    assert graph.tick("items_completions").skip_message == "Nothing has changed."

    [judged_at] = lab.column("select max(judged_at) from judgement where feed = 'items'")
    wipe_storage()
    assert sensor.tick() == []
    assert graph.colours() == graph.colours(ITEMS, feed="items") == {"a": "green"}
    # Results that are written again later keep the time of their judgement.
    results = graph.instance.event_log_storage.get_asset_check_execution_history(dg.AssetCheckKey(ITEMS, "rows"), 9)
    assert [result.event.timestamp for result in results] == [judged_at.timestamp()] * 2


def test_a_typo_fails_the_checks_of_its_own_feed_and_every_definition_still_loads(graph):
    lab = graph.lab
    lab.deliver(tenants={"a": 1})
    lab.add_items(calendar=CALENDAR)
    lab.write("models/mart.sql", "select * from {{ ref('published_items') }}")
    partitions, sources = feed_partitions(lab.directory, "items"), lab.directory / "models" / "sources.yml"
    correct = sources.read_text()
    sources.write_text(correct.replace("publish_as: published_items", "publsh_as: published_items"))
    mart = partitioned_dbt_assets(lab.directory, "items", select="mart")
    graph.definitions = dg.Definitions.merge(graph.definitions, dg.Definitions(assets=[mart]))
    assert graph.definitions.resolve_asset_graph().get(ITEMS).partitions_def == mart.partitions_def == partitions

    def failing_tick():
        try:
            graph.tick("items_completions")
        except dg.Failure as failure:
            return failure.description

    assert "Did you mean `publish_as`?" in failing_tick()
    assert graph.tick_and_run().success
    assert (graph.pane()[0], graph.pane(asset=ITEMS)[0]) == (True, False)
    assert "publsh_as" in graph.observed(dg.AssetKey("published_items"))["error"]
    assert lab.column("select feed from fault where ended_at is null") == ["items"]
    sources.write_text(correct)
    assert "Reload it" in failing_tick()


def test_a_fault_fails_every_check_until_a_run_that_the_sensor_starts_ends_it(graph):
    graph.lab.deliver()
    graph.launch("judge")
    graph.lab.sql("alter table source_events rename to elsewhere")
    error = failure_of(graph.launch("judge"))
    assert not graph.tick_and_run().success
    assert graph.pane("rows")[0] is False
    assert graph.observed(SOURCE)["error"] == graph.observed(PUBLISHED)["error"] == error
    graph.lab.sql("alter table elsewhere rename to source_events")
    assert graph.tick_and_run().success
    assert (graph.pane("rows"), "error" in graph.observed()) == ((True, "Passes for 4 partitions."), False)
