"""The same asset graph, over Trino."""

from tests.support.dagster_lab import PUBLISHED, dagster_lab, key
from tests.support.lab import TENANTS

ALL_GREEN = dict.fromkeys(TENANTS, "green")


def test_the_sensor_starts_a_run_and_a_backfill_turns_its_red_partition_green(lake, postgres):
    lake.deliver(but=["tenant_c"], due_in="-1 hour")
    lake.ship()
    with dagster_lab(lake, postgres) as graph:
        graph.tick_and_run()
        assert graph.colours() == {**ALL_GREEN, "tenant_c": "red"}
        assert graph.tick().skip_message == "Nothing has changed."
        lake.forget_queries()
        graph.tick()
        assert {"$refs" in text for text in lake.queries().values()} == {True}
        lake.land(tenants={"tenant_c": 2})
        lake.ship()
        assert graph.gate(key("tenant_a"), key("tenant_c")).success
        assert graph.colours() == graph.colours(PUBLISHED) == ALL_GREEN
    assert lake.published() == lake.landed()
