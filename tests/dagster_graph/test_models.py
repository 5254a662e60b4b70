"""What is rebuilt after a publication: `partitioned_dbt_assets`, and assets under `after_publication`."""

from pathlib import Path

import dagster as dg
import pytest

from partition_gate_dagster import GateError, after_publication, feed_partitions, partitioned_dbt_assets
from tests.support.dagster_lab import PUBLISHED, QUIET, SIGNATURE, failure_of, key
from tests.support.lab import BATCH, SIGNED

EXAMPLE = Path(__file__).parents[2] / "dbt_project" / "models" / "tenants" / "daily_totals.sql"
MART = dg.AssetKey("daily_totals")


def test_one_run_rebuilds_the_scattered_partitions_that_were_published_corrected_or_removed(graph):
    lab = graph.lab
    lab.write("models/daily_totals.sql", EXAMPLE.read_text())
    graph.declare(publish="partition")
    with pytest.raises(GateError, match="selects no model"):
        partitioned_dbt_assets(lab.directory, "source_events", select="published_batch")
    models = partitioned_dbt_assets(lab.directory, "source_events", select="published_batch+")
    graph.definitions = dg.Definitions.merge(graph.definitions, dg.Definitions(assets=[models]))

    def rebuilt(result):
        return sorted(event.partition.partition("|")[2] for event in result.get_asset_materialization_events())

    lab.deliver(tenants=dict.fromkeys("abcdefg", 1), but="bd")
    lab.deliver("before the calendar", {"old": 1}, "2026-08-01")
    graph.launch("judge")
    assert rebuilt(graph.build_models()) == ["a", "c", "e", "f", "g"]
    graph.launch("judge")
    assert graph.build_models() is None
    ends = {
        "dagster/asset_partition_range_start": key("a"),
        "dagster/asset_partition_range_end": key("b", "2026-09-23"),
    }
    by_hand = dg.materialize([models], QUIET, graph.instance, tags=ends, raise_on_error=False)
    assert "b on 2026-09-22: MISSING_DELIVERY" in failure_of(by_hand)
    assert [event.partition for event in graph.materializations(MART)[:-5]] == [key("a")]
    assert (graph.colours(MART)["b"], graph.colours(MART, "2026-09-23")) == ("red", {})

    lab.expect(tenants=dict.fromkeys("abcdfg", 1), revision="r2")
    lab.sql(
        "delete from source_events where tenant_id = 'e'; update source_events set amount = 7 where tenant_id = 'c'"
    )
    lab.sql("delete from delivery_completion")
    lab.cli("authorize", "--batch", BATCH, "--revision", "r2", *SIGNED)
    lab.land(tenants={"b": 1, "d": 1}, revision="r2")
    graph.launch("judge")
    graph.launch("withdraw", batch=BATCH, tenants=["f"], **SIGNATURE)
    graph.launch("erase", tenant="g", **SIGNATURE)
    lab.sql("alter table daily_totals add constraint small check (amount <> 7)")
    assert not graph.build_models().success
    assert graph.colours(MART) == {"a": "green", **dict.fromkeys("bcdefg", "red")}

    lab.sql("alter table daily_totals drop constraint small")
    untouched = lab.column("select xmin::text from daily_totals where _gate_tenant_id = 'a'")
    assert rebuilt(graph.build_models()) == ["b", "c", "d", "e", "f", "g"]
    assert graph.colours(MART) == dict.fromkeys("abcdefg", "green")
    assert not any(graph.has_banner(tenant, MART) for tenant in "abcdefg")
    assert [graph.panel(tenant, MART)["state"] for tenant in "efg"] == ["not published", "withdrawn", "erased"]
    amounts = dict(lab.sql("select _gate_tenant_id, amount from daily_totals"))
    assert amounts == {"a": 10, "b": 10, "c": 7, "d": 10, "old": 10}
    assert lab.column("select xmin::text from daily_totals where _gate_tenant_id = 'a'") == untouched
    assert graph.build_models() is None

    # No key stands for these rows, and a run is asked for all the same.
    graph.launch("erase", tenant="old", **SIGNATURE)
    [request] = graph.tick("source_events_models").run_requests
    assert request.tags["partitions"] == "0"


def test_after_publication_asks_for_what_was_published_and_for_nothing_after_a_refusal(graph):
    partitions = feed_partitions(graph.lab.directory, "source_events")

    @dg.asset(deps=[PUBLISHED], partitions_def=partitions, automation_condition=after_publication())
    def invoices(): ...

    @dg.asset(deps=[PUBLISHED], automation_condition=after_publication())
    def report(): ...

    definitions, cursor = dg.Definitions.merge(graph.definitions, dg.Definitions(assets=[invoices, report])), None

    def requested():
        nonlocal cursor
        result = dg.evaluate_automation_conditions(definitions, graph.instance, cursor=cursor)
        cursor = result.cursor
        return result.get_requested_partitions(invoices.key), result.get_num_requested(report.key)

    assert partitions == graph.job("gate").partitions_def
    assert graph.tick("source_events_models").skip_message.startswith("No `partitioned_dbt_assets`")
    graph.lab.deliver(tenants={"a": 1, "b": 1}, but=["b"])
    requested()
    graph.launch("judge")
    assert requested() == (set(), 0)
    graph.lab.land(tenants={"b": 1})
    graph.launch("judge")
    assert requested() == ({key("a"), key("b")}, 1)
    assert requested() == (set(), 0)
