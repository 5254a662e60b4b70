"""The scenarios that PostgreSQL runs, of the gate's rules and of the user's own tests, come out the same on Trino."""

from datetime import date, timedelta

import pytest

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from tests.integration import test_row_tests as row_tests
from tests.integration.test_rules import SCENARIOS
from tests.support.lab import reasons
from tests.trino.lake import lake_table

QUERYING = """
{% test asked(model, column_name) %}
    {% set found = run_query('select count(*) from ' ~ model ~ ' where amount = 17')[0][0] if execute else 0 %}
    select 1 as found where {{ found }} > 0
{% endtest %}
"""
# Each test is a query for each batch, so these are the ones that differ in how they name the table.
ROW_SCENARIOS = {
    name: scenario
    for name, scenario in row_tests.SCENARIOS.items()
    if name in ("null", "thirteen", "eighteen", "eighteen again") or name.startswith("o'neil")
}


@pytest.fixture(scope="module")
def judged(open_lake):
    with open_lake() as lake, lake.connect() as connection:
        for number, (name, (change, *_)) in enumerate(SCENARIOS.items()):
            lake.deliver(name, day=date(2026, 1, 1) + timedelta(number))
            connection.cursor().execute(change, {"batch": name})
        connection.commit()
        lake.ship()
        batches = lake.judge()
        lake.assert_the_ledger_agrees()
        return batches, {batch for (batch,) in lake.published("batch_id")}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_batch_gets_exactly_its_findings_and_goes_out_only_with_none(judged, name):
    batches, published = judged
    _, decision, findings = SCENARIOS[name]
    assert batches[name]["problems"] == []
    assert (batches[name]["final_decision"], reasons(batches[name])) == (decision, set(findings))
    assert (name in published) == (decision == "PUBLISH" and name != "a holiday")


@pytest.fixture(scope="module")
def tested(open_lake):
    """Once the rows are pinned, a loader commits others, which would fail other tests."""
    with open_lake() as lake:
        for name, code in row_tests.SINGULAR.items():
            lake.write(f"tests/{name}.sql", code)
        lake.write("macros/own_tests.sql", row_tests.MACROS + QUERYING)
        lake.declare(
            lake_table(table={"columns": [{"name": "amount", "data_tests": [*row_tests.GENERIC[:3], "asked"]}]})
        )
        for day, (batch, (amount, rows, *_)) in enumerate(ROW_SCENARIOS.items(), 10):
            lake.deliver(batch, day=f"2026-01-{day}")
            lake.sql(f"update source_events set amount = {amount} where batch_id = %s and {rows}", batch)
        lake.ship()
        pinned = lake.landed()

        def load(step):
            if step.startswith("Counting"):
                lake.trino("update landing.source_events set amount = 17")

        project = Project(lake.directory)
        report = run_gate(project, project.feed(), Request(), load).model_dump(mode="json")
        return {batch["batch_id"]: batch for batch in report["batches"]}, pinned, lake.published()


@pytest.mark.parametrize("name", ROW_SCENARIOS)
def test_the_users_tests_read_each_batch_as_it_was_pinned(tested, name):
    batches, pinned, published = tested
    batch, (*_, fails, warns) = batches[name], ROW_SCENARIOS[name]
    assert batch["problems"] == []
    assert [fails in finding["detail"] for finding in batch["findings"]] == [True] * bool(fails)
    assert [warns in warning for warning in batch["warnings"]] == [True] * bool(warns)
    of_batch = [[row for row in rows if row[0].startswith(f"{name}/")] for rows in (published, pinned)]
    assert of_batch[0] == ([] if fails else of_batch[1])
