"""The job `<feed>_gate`, and the definitions around it."""

import json
from datetime import date, timedelta
from itertools import product

import dagster as dg
from dagster_dbt import DbtCliResource, dbt_assets

from partition_gate_dagster.orchestration.loaded_project import load_project
from tests.support import loaders
from tests.support.dagster_lab import CALENDAR, FAILING_THEN, PUBLISHED, QUIET, SOURCE, failure_of, key
from tests.support.lab import BATCH, TENANTS, feed_table

ALL_GREEN = dict.fromkeys(TENANTS, "green")


def test_the_source_has_four_partitioned_blocking_checks_and_feeds_the_published_table(graph):
    graph.lab.declare(owners={"producer": "billing team", "consumer": ["finance@example.com"]}, calendar="3d")
    assets = graph.definitions.resolve_asset_graph()
    source = assets.get(SOURCE)
    checks = {check.name: assets.get_check_spec(check) for check in source.check_keys}
    assert set(checks) == {"manifest", "freshness", "coverage", "rows"}
    assert all(check.blocking and check.partitions_def == source.partitions_def for check in checks.values())
    assert {dimension.name for dimension in source.partitions_def.partitions_defs} == {"tenant", "business_date"}
    assert source.owners == ["team:billing_team", "finance@example.com"]
    census = assets.get(dg.AssetKey("source_events_census"))
    assert {parent.path[-1] for parent in census.parent_keys} == {
        "source_events",
        "expected_partitions",
        "delivery_completion",
    }
    assert assets.get(PUBLISHED).parent_keys == {SOURCE, census.key}
    for asset in assets.asset_nodes:
        assert not asset.description.startswith("dbt ")
        assert "```sql\n\n```" not in asset.description
        assert asset.is_partitioned == asset.is_executable
    for job in graph.definitions.jobs:
        assert job.description
        for op in getattr(job, "nodes", ()):
            assert all(field.description for field in op.definition.config_field.config_type.fields.values())
    days = source.partitions_def.get_partitions_def_for_dimension("business_date").get_partition_keys()
    assert len(days) == 3
    assert abs(
        date.fromisoformat(days[-1]) - date.fromisoformat(str(graph.lab.column("select current_date")[0]))
    ) <= timedelta(1)


def test_a_missing_tenant_is_red_and_holds_the_batch_until_a_run_for_its_key_alone(graph):
    single_run = dg.BackfillPolicy.single_run()

    @dg.asset(deps=[PUBLISHED], partitions_def=graph.job("gate").partitions_def, backfill_policy=single_run)
    def mart(): ...

    def with_mart(tenant):
        assets = [*graph.definitions.assets, mart]
        return dg.materialize(assets, QUIET, graph.instance, partition_key=key(tenant), raise_on_error=False)

    graph.lab.deliver(but=["tenant_c"])
    alone = graph.gate(key("tenant_c"), asset_selection=[PUBLISHED])
    assert "tenant_c on 2026-09-22 (batch 2026-09-23): MISSING_DELIVERY; declared 2, landed 0" in failure_of(alone)
    refused = with_mart("tenant_a")
    assert "others hold their batch: 2026-09-23" in failure_of(refused)
    assert graph.lab.published() == graph.materializations() == graph.materializations(mart.key) == []
    assert graph.colours() == {**ALL_GREEN, "tenant_c": "red"}
    assert graph.colours(PUBLISHED) == {"tenant_c": "red"}
    checks = graph.checks("tenant_c")
    assert [name for name, check in checks.items() if not check.passed] == ["coverage"]
    assert checks["coverage"].description == "MISSING_DELIVERY: declared 2, landed 0"
    assert [check.passed for check in graph.checks("tenant_zero").values()] == [True] * 4
    assert graph.pane() == (False, "Fails for 1 of 4 partitions: MISSING_DELIVERY (1).")
    assert graph.pane("rows") == (True, "Passes for 4 partitions.")
    why = "MISSING_DELIVERY; declared 2, landed 0. The producer (producer) must act."
    assert graph.panel("tenant_c")["reason"] == graph.panel("tenant_c", PUBLISHED)["reason"] == why
    assert f"`partition-gate run --batch {BATCH} --feed source_events`" in graph.panel("tenant_c")["next"]
    assert graph.panel("tenant_a", PUBLISHED)["state"] == "held"
    assert graph.overview()[FAILING_THEN] == graph.overview(PUBLISHED)["failing_partitions"] == 1

    graph.lab.land(tenants={"tenant_c": 2})
    recovered = with_mart("tenant_c")
    assert recovered.success
    assert recovered.asset_materializations_for_node("mart")
    log = graph.instance.all_logs(recovered.run_id)
    publishing = [entry.message for entry in log].index("Publishing 1 batch")
    results = [
        (at, entry.dagster_event) for at, entry in enumerate(log) if "CHECK_EVALUATION" in str(entry.dagster_event_type)
    ]
    own = [at for at, event in results if getattr(event.event_specific_data, "partition", None) == key("tenant_c")]
    assert [at < publishing for at in own] == [True] * 4
    assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN
    assert [check.passed for check in graph.checks("tenant_c").values()] == [True] * 4
    rows = {m.partition: m.metadata["dagster/partition_row_count"].value for m in graph.materializations()}
    assert rows == {key(tenant): count for tenant, count in TENANTS.items()}
    assert graph.lab.published() == graph.lab.landed()
    assert graph.observed(PUBLISHED)["whole_feed"] == "Passes for 4 partitions."
    assert graph.overview(PUBLISHED)[FAILING_THEN] == 0
    assert graph.pane() == (True, "Passes for 4 partitions.")
    for tenant, asset in product(TENANTS, (SOURCE, PUBLISHED)):
        assert not graph.has_banner(tenant, asset)
        assert "RECOVER" not in graph.panel(tenant, asset).values()

    # A late row turns the source red, and leaves what was published green.
    graph.lab.sql("insert into source_events select 'late', 'tenant_b', '2026-09-22', %s, 1, now()", BATCH)
    assert "ROW_COUNT_MISMATCH; declared 2, landed 3" in failure_of(graph.gate(key("tenant_b")))
    assert graph.colours() == {**ALL_GREEN, "tenant_b": "red"}
    assert not graph.checks("tenant_b")["coverage"].passed
    assert graph.colours(PUBLISHED) == ALL_GREEN
    assert len(graph.materializations()) == 4
    assert (graph.panel("tenant_b")["coverage"], graph.panel("tenant_b")["landed"]) == ("ROW_COUNT_MISMATCH", 3)


def test_in_a_range_exactly_the_failing_partitions_are_red_and_undeclared_ones_stay_grey(graph):
    graph.lab.deliver(tenants={"a": 1, "b": 1}, but=["b"])
    graph.lab.deliver("2026-09-24", {"a": 1, "c": 1}, "2026-09-23")
    graph.instance.add_dynamic_partitions("source_events_tenants", ["a", "b", "c"])
    assert not graph.gate(key("a"), key("c", "2026-09-24")).success
    assert graph.colours() == {"a": "green", "b": "red"}
    assert graph.colours(PUBLISHED) == {"b": "red"}
    assert graph.colours(day="2026-09-23") == graph.colours(PUBLISHED, "2026-09-23") == {"a": "green", "c": "green"}
    assert graph.colours(day="2026-09-24") == {}
    assert [check.description[:16] for check in graph.checks("c").values()] == ["Nothing to check"] * 4
    assert "No manifest declares" in failure_of(graph.gate(key("c")))
    assert "c" not in graph.colours()


def test_running_the_checks_alone_is_an_audit(graph):
    graph.lab.deliver()
    graph.instance.add_dynamic_partitions("source_events_tenants", ["tenant_a"])
    only_checks = dg.AssetSelection.checks_for_assets(SOURCE)
    for _ in range(2):
        result = dg.materialize(
            graph.definitions.assets,
            QUIET,
            graph.instance,
            selection=only_checks,
            tags={"dagster/partition": key("tenant_a")},
        )
        own = [check.passed for check in result.get_asset_check_evaluations() if check.partition == key("tenant_a")]
        assert own == [True] * 4
    assert graph.lab.published() == []


def test_the_checks_report_what_an_audit_finds_in_a_published_batch_and_a_crashed_one_is_no_pass(graph):
    lab, only_checks = graph.lab, dg.AssetSelection.checks_for_assets(SOURCE)

    def execute(**tags):
        assets = graph.definitions.assets
        return dg.materialize(assets, QUIET, graph.instance, selection=only_checks, tags=tags, raise_on_error=False)

    assert "Nothing to check" in failure_of(execute())
    lab.deliver(tenants={"a": 2, None: 1}, day="2026-08-01", batch="old")
    lab.sql("update source_events set tenant_id = null, business_date = null where tenant_id = 'null'")
    assert "rows with no tenant, undated (batch old)" in failure_of(graph.launch("judge"))
    lab.deliver(tenants={"a": 2})
    lab.deliver("purged", {"a": 1}, "2026-09-21")
    graph.launch("judge", batches=[BATCH, "purged"])
    lab.sql("delete from source_events where batch_id = 'purged'")
    assert [result.passed for result in execute().get_asset_check_evaluations()] == [True] * 4

    lab.sql("update source_events set record_id = 'same' where batch_id = %s", BATCH)
    assert failure_of(execute()) == "rows: Fails for 1 of 2 partitions: DUPLICATE_KEY (1)."
    assert "DUPLICATE_KEY" in failure_of(execute(**{"dagster/partition": key("a")}))
    graph.tick()
    assert (graph.pane("rows")[0], graph.checks("a")["rows"].passed, graph.colours()) == (False, False, {"a": "green"})
    lab.sql("update source_events set record_id = amount")
    graph.launch("judge", batches=[BATCH])
    assert (graph.pane("rows")[0], graph.checks("a")["rows"].passed) == (True, True)

    job = graph.definitions.resolve_implicit_global_asset_job_def()
    job = job.get_subset(asset_selection=set(), asset_check_selection={dg.AssetCheckKey(SOURCE, "rows")})
    graph.instance.report_run_failed(graph.instance.create_run_for_job(job))
    graph.tick()
    assert graph.pane("rows") is None


def test_a_run_that_cannot_judge_fails_every_check_and_does_not_turn_a_refused_partition_green(graph):
    test = "select * from {{ source('landing', 'source_events') }} where amount < 0"
    graph.lab.write("tests/negative.sql", test)
    graph.lab.deliver(tenants={"a": 1})
    graph.launch("judge")
    graph.lab.sql("update source_events set amount = -1")
    graph.launch("judge", batches=[BATCH])
    graph.lab.deliver("new", {"a": 1}, "2026-09-23")
    graph.lab.write("tests/negative.sql", test + " and no_such_column")
    unjudged = graph.gate(key("a"), key("a", "2026-09-23"))
    assert "UNKNOWN: The required test negative did not run" in failure_of(unjudged)
    assert graph.colours() == graph.colours(day="2026-09-23") == {"a": "red"}
    assert [check.passed for check in graph.checks("a", "2026-09-23").values()] == [False] * 4
    assert graph.lab.states() == {"a": "held"}
    assert graph.colours(PUBLISHED) == {"a": "green"}


def test_a_backfill_loads_only_its_own_failing_partitions_and_shows_a_loaders_error(graph, monkeypatch):
    graph.declare(loader="tests.support.loaders:load")
    graph.lab.deliver(but=["tenant_b", "tenant_c"])
    graph.launch("judge")
    with monkeypatch.context() as patch:
        patch.setattr(loaders, "load", loaders.fail)
        message = failure_of(graph.gate(key("tenant_c")))
    assert "ConnectionError: sftp://vendor:***@127.0.0.1/drop is down" in message
    assert graph.colours()["tenant_c"] == "red"
    assert "drop is down" in graph.checks("tenant_c")["coverage"].metadata["loader_error"].value
    assert "hunter2" not in message + json.dumps(graph.lab.column("select error from load_failure"))

    loaded = graph.gate(key("tenant_a"), key("tenant_b"), asset_selection=[SOURCE])
    assert loaders.calls == [[(BATCH, "tenant_b")]]
    assert loaded.success
    assert graph.colours() == {**ALL_GREEN, "tenant_c": "red"}
    graph.lab.land(tenants={"tenant_c": 2})
    assert graph.gate(key("tenant_a"), asset_selection=[SOURCE]).success
    assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN


def test_the_definitions_of_two_feeds_merge_with_a_users_own_over_the_same_project(graph):
    second = feed_table("refunds", publish_as="published_refunds", calendar=CALENDAR)
    graph.lab.declare(feed_table(), second)
    graph.lab.write("models/mart.sql", "select * from {{ ref('published_batch') }}, {{ source('landing', 'refunds') }}")

    @dbt_assets(manifest=load_project(graph.lab.directory).manifest, exclude="tag:partition_gate")
    def models(dbt: DbtCliResource):
        yield from dbt.cli(["build"]).stream()

    own = dg.Definitions(assets=[models], resources={"dbt": dg.ResourceDefinition.none_resource()})
    merged = dg.Definitions.merge(graph.definitions, own)
    dg.Definitions.validate_loadable(merged)
    assets = merged.resolve_asset_graph()
    assert assets.get(dg.AssetKey("mart")).parent_keys == {PUBLISHED, dg.AssetKey(["landing", "refunds"])}
    assert dg.AssetKey("mart") not in graph.definitions.resolve_asset_graph().get_all_asset_keys()
