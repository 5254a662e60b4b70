"""What the gate reads of a lake's tables, and how much."""

from datetime import UTC, datetime

from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.open_tables import tables_of


def test_a_deleted_row_has_not_landed_but_its_load_time_counts(lake):
    lake.trino(
        "create table landing.source_events as select *, 't' tenant_id, date '2026-01-01' business_date from (values"
        " ('1', 'mixed', '2026-01-01 01:00', false), ('2', 'mixed', '2026-01-01 02:00', true),"
        " ('3', 'gone', '2026-01-01 03:00', true), ('4', 'bad', 'noon', null), ('5', 'bad', '2026-01-01', null)"
        ") as t (record_id, batch_id, loaded_at, is_deleted)"
    )
    lake.declare(deleted="is_deleted", timezone="Europe/Berlin")
    project = Project(lake.directory)
    with connect(project) as db:
        inputs = tables_of(db, project.feed()).inputs
        assert sorted(inputs.landed_batches()) == ["bad", "mixed"]
        at = [datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (1, 2)]
        assert inputs.newest_loads() == {"mixed": at[0], "gone": at[1], "bad": None}
        assert len(lake.queries("bool_or")) == 1
        counted = db.rows("select batch_id, row_count from ({{ landed }}) as landed", landed=inputs.landed())
        assert {row["batch_id"]: row["row_count"] for row in counted} == {"mixed": 1, "bad": 2}
        lake.trino("delete from landing.source_events where loaded_at = 'noon'")
        assert inputs.newest_loads(["bad"]) == {"bad": datetime(2025, 12, 31, 23, tzinfo=UTC)}
