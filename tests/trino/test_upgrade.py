"""Today's code finishes what the release left pending."""

import json

from partition_gate_dagster.warehouses.trino.sql_text import literal
from tests.released.trino_intents import LEDGER_SQL, TABLES
from tests.support.lab import BATCH, reasons
from tests.trino.lake import lake_table


def test_a_run_and_a_withdrawal_that_the_release_never_recorded_are_finished(lake):
    lake.ledger(LEDGER_SQL)
    lake.trino("create schema analytics")
    for name, table in TABLES.items():
        values = [f"cast(line[{n}] as {kind}) {column}" for n, (column, kind) in enumerate(table["columns"].items(), 1)]
        lines = f"unnest(cast(json_parse({literal(json.dumps(table['rows']))}) as array(array(varchar)))) as t (line)"
        lake.trino(f"create table {name} as select {', '.join(values)} from {lines}")
    for (ticket,) in lake.ledger("select ticket from intent"):
        lake.trino(f"create table {ticket} (line array(varchar))", f'create table {ticket[:-1]}_census" (x int)')
    lake.declare(lake_table(), lake_table("items", publish_as="published_items"))
    commits = [lake.snapshots(f"analytics.published_{name}") for name in ("batch", "items")]

    events, items = (
        lake.cli("run", "--feed", feed, "--batch", BATCH, "--json").json for feed in ("source_events", "items")
    )

    assert ["had gone through" in notice for report in (events, items) for notice in report["notices"]] == [True, True]
    assert events["batches"][0]["final_decision"] == "PUBLISH"
    assert ("tenant_a", "WITHDRAWN") in reasons(items["batches"][0])
    assert [lake.snapshots(f"analytics.published_{name}") for name in ("batch", "items")] == commits
    assert set(lake.states(BATCH).values()) == {"published"}
    assert [name for (name,) in lake.trino("show tables from analytics") if "gate_" in name] == []
