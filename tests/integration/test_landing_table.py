"""What the gate reads of a landing table: `deleted` rows, batch ids and load times."""

from datetime import UTC, datetime

import pytest

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.open_tables import tables_of
from tests.support.lab import BATCH, feed_table


@pytest.fixture
def tables(lab):
    """Return a function that gives the feed's tables as they now are."""
    with connect(Project(lab.directory)) as db:
        yield lambda: tables_of(db, Project(lab.directory).feed())


def at(hour):
    return datetime(2026, 9, 23, hour, tzinfo=UTC)


def test_deleted_rows_are_not_counted_tested_or_published(lab):
    lab.sql("alter table source_events add gone boolean")
    tested = {"columns": [{"name": "amount", "data_tests": ["not_null"]}]}
    lab.declare(feed_table(deleted="gone", table=tested))
    lab.deliver()
    lab.sql(
        "update source_events set gone = false where tenant_id = 'tenant_a';"
        "insert into source_events (batch_id, tenant_id, business_date, record_id, gone)"
        " select batch_id, tenant_id, business_date, record_id, true from source_events"
    )

    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed(where="gone is not true")
    [shown] = lab.dbt("show", "--select", "source_events_census", "--indirect-selection=empty").results
    assert [row["observed_row_count"] for row in shown.agate_table] == [2, 2, 2]

    lab.sql("update source_events set amount = 1 where gone")
    assert lab.judge(command="sweep") == {}


def test_an_ungated_view_leaves_deleted_rows_out(lab):
    lab.declare(deleted="amount > 10 -- a comment", ungated_targets=[Project(lab.directory).profile.target])
    lab.deliver()

    assert lab.dbt("run", "--select", "published_batch").success
    assert lab.published("amount") == [10, 10, 10]


@pytest.mark.parametrize(
    ("written", "said"), [("gone", "has no column `gone`"), ("loaded_at", "such as `deleted_at is not null`")]
)
def test_a_deleted_setting_that_is_no_condition_is_refused(lab, tables, written, said):
    lab.declare(deleted=written)

    with pytest.raises(UsageError, match=f"partition_gate.deleted: .*{said}"):
        tables().inputs.landed_batches()


@pytest.mark.parametrize("indexed", [None, "batch_id", "batch_id, loaded_at"])
def test_a_deleted_row_counts_only_for_its_load_time(lab, tables, indexed):
    lab.sql("alter table source_events add gone text")
    lab.declare(deleted="gone")
    rows = [("a", at(1), None), ("a", at(2), "true"), ("b", at(3), "true"), ("c", None, "f"), (None, at(4), None)]
    for row in rows:
        lab.sql("insert into source_events (batch_id, loaded_at, gone) values (%s, %s, %s)", *row)
    if indexed:
        lab.sql(f"create index on source_events ({indexed})")
    inputs = tables().inputs

    assert set(inputs.landed_batches()) == {"a", "c", None}
    assert inputs.newest_loads() == {"a": at(2), "b": at(3), "c": None}
    lab.sql("insert into source_events (batch_id, loaded_at, gone) values ('b', %s, 'maybe')", at(5))
    assert inputs.newest_loads(["a", "z"]) == {"a": at(2)}
    assert set(inputs.landed_batches()) == {"a", "b", "c", None}
    assert inputs.can_read(["a", "c", *"defgh"])
    assert not inputs.can_read(["b"])


def test_a_load_time_that_cannot_be_read_spoils_only_its_own_batch(lab, tables):
    lab.sql(
        "alter table source_events alter loaded_at type text; create index on source_events (batch_id, loaded_at);"
        "insert into source_events (batch_id, loaded_at)"
        " values ('a', '2026-09-23 10:00Z'), ('a', '2026-09-23 9:00Z'), ('b', 'soon'), ('c', '2026-09-23 01:00Z')"
    )

    assert tables().inputs.newest_loads() == {"a": at(10), "b": None, "c": at(1)}


@pytest.mark.parametrize(("batch", "column"), [("batch_id", "batch_id"), (None, "business_date")])
def test_with_an_index_the_newest_loads_take_a_few_rows_a_batch(lab, batch, column):
    lab.declare(batch=batch)
    lab.sql(
        "insert into source_events (batch_id, business_date, loaded_at)"
        " select n % 10, date '2026-09-01' + n % 10, now() - n * interval '1s' from generate_series(1, 20000) as n;"
        f"create index on source_events ({column}, loaded_at); analyze source_events; select pg_stat_force_next_flush()"
    )
    project = Project(lab.directory)
    read = (
        "select seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes where relid = t.relid)"
        " from pg_stat_user_tables as t where relname = 'source_events'"
    )
    with connect(project) as db:
        inputs = tables_of(db, project.feed()).inputs
        db.execute("select pg_stat_force_next_flush()")
        before = db.value(read)
        assert len(inputs.landed_batches()) == len(inputs.newest_loads()) == 10
        db.execute("select pg_stat_force_next_flush()")
        assert 0 < db.value(read) - before <= 30


def test_rows_put_in_by_hand_can_be_erased(lab, tables):
    lab.declare(tenant="lower(source_events.tenant_id)")
    lab.deliver()
    lab.run()
    lab.sql(
        "insert into published_batch (tenant_id, record_id, _gate_batch_id)"
        " values ('TENANT_A', 'x', null), ('tenant_a', 'y', %s), ('tenant_b', 'z', null)",
        BATCH,
    )

    assert tables().published.erase_unmarked("tenant_a", dry_run=True) == 2
    assert len(lab.published()) == 9
    assert tables().published.erase_unmarked("tenant_a", dry_run=False) == 2
    assert lab.published() == [*lab.landed(), "z"]


def test_a_total_of_floats_is_summed_as_they_are_shown(lab):
    lab.sql(
        "create domain weight as real; alter table source_events add small weight default 1234567,"
        " add large float8 default 1234567890123456, add price money default 1.5;"
        "alter table expected_partitions add small real, add large numeric, add price numeric"
    )
    lab.declare(totals={name: name for name in ("small", "large", "price")})
    lab.deliver(tenants={"tenant_a": 2})
    lab.sql("update expected_partitions set small = 2469134, large = 2469135780246912, price = 3")
    assert lab.run()["final_decision"] == "PUBLISH"
    lab.sql("update source_events set small = 1234568")
    assert lab.run()["final_decision"] == "RECOVER"
