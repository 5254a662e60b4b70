"""The SQL in an intent that the release left pending still runs, after every migration since. This needs no Trino."""

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.migrate import migrate
from partition_gate_dagster.project.project import Project
from tests.released.trino_intents import LEDGER_SQL


def test_the_stored_records_of_a_run_and_a_withdrawal_fit_todays_ledger(lab):
    lab.sql(LEDGER_SQL.replace("lake_analytics_partition_gate", "analytics_partition_gate"))
    with Database(Project(lab.directory).profile) as db:
        migrate(db)
    for record in lab.column("select record from intent"):
        lab.sql(record)
    states = "select feed, state from partition_status where tenant_id = 'tenant_a' order by feed"
    assert lab.sql(states) == [("items", "withdrawn"), ("source_events", "published")]
