"""What is written twice, once for each warehouse, means the same; and what only Trino needs is sound."""

from datetime import date
from functools import partial

import pytest

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses import fingerprint
from partition_gate_dagster.warehouses.remote import scratch
from partition_gate_dagster.warehouses.remote.partitions import key_of, published_key
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from tests.integration.test_roster import COMPLETIONS, COUNTED, HOURLY, call
from tests.trino.lake import lake_table

row_hash = partial(fingerprint.row_hash, adapter="trino")
ROSTERS = {
    "havana": ("['HAV'], '2013-01-01', '2013-12-31', rows_per_hour=1", {"timezone": "America/Havana"}),
    "shops": (
        "ref('roster'), '2026-03-27', '2026-04-07', rows_per_day='tills', weekdays=['mon', 'fri', 'sat'],"
        " holidays=['2026-04-03'], deadline='02:30'",
        {"timezone": "Europe/Berlin"},
    ),
    "hours": (
        r"""["o'hare", 'a\\'], '2026-03-28', '2026-10-26', rows_per_hour=4, period='hour', hours=[1, 2, 3],"""
        " due_after='1 hour 10 min'",
        HOURLY,
    ),
    "weeks": ("ref('roster'), '2026-03-24', '2026-04-05', rows_per_day='tills', period='week', week_starts='sun'", {}),
    "months": ("['a'], '2026-02-10', min_rows=9, period='month'", HOURLY),
    "counted": (f"['tenant_a', 'other'], '2026-09-21', '2026-09-22', rows_from={COMPLETIONS}", COUNTED),
}
# Each type, with values that must all hash apart, and apart from NULL.
VALUES = {
    "varchar": ["''", "'null'", "'a'", "'a '"],
    "bigint": ["0", "-1", "4294967296"],
    "double": ["0e0", "-0e0", "nan()", "0.1e0", "0.10000000000000002e0"],
    "decimal(10,2)": ["0", "1.5", "-1.5"],
    "boolean": ["true", "false"],
    "varbinary": ["X''", "X'0000000000000000'"],
    "timestamp(6) with time zone": ["timestamp '9999-01-01 00:00:00.000001 UTC'", "timestamp '9999-01-01 00:00 UTC'"],
    "array(varchar)": ["array[]", "array[null]", "array['a', 'b']", "array['a,b']"],
    "row(a integer, b integer)": ["row(1, null)", "row(null, 1)", "row(null, null)"],
}


@pytest.fixture(scope="module")
def lake(open_lake):
    with open_lake() as opened:
        yield opened


def test_a_rows_hash_sees_every_value_and_two_rows_that_swap_one(lake):
    columns = [Column(f"c{place}", kind) for place, kind in enumerate(VALUES)]
    rows = [[None] * len(columns)]
    for place, values in enumerate(VALUES.values()):
        rows += [[value if at == place else None for at in range(len(columns))] for value in values]
    typed = [
        ", ".join(f"cast({value or 'null'} as {kind})" for value, kind in zip(row, VALUES, strict=True)) for row in rows
    ]
    table = f"(values ({'), ('.join(typed)})) as t ({', '.join(column.name for column in columns)})"
    assert lake.trino(f"select count(distinct {row_hash(columns)}) from {table}") == [(len(rows),)]
    pair = row_hash([Column("a", "integer"), Column("b", "integer")])
    swapped = "(values (1, 1, 10), (1, 2, 20), (2, 1, 20), (2, 2, 10)) as t (version, a, b)"
    first, second = lake.trino(f"select sum(cast({pair} as decimal(19))) from {swapped} group by version")
    assert first != second
    wide = [Column("a", "integer")] * 300
    assert lake.trino(f"select count(distinct {row_hash(wide)}) from {swapped}") == [(2,)]


def test_a_list_too_long_for_one_statement_arrives_whole_and_names_the_same_partitions(lake, monkeypatch):
    monkeypatch.setattr(scratch, "LONGEST_LIST", 150)
    texts = ["", "a", "a|1|a", "'\\;\n--", "🦊"]
    partitions = [BatchPartition(batch, tenant, None) for batch in texts for tenant in texts[:2]]
    partitions += [BatchPartition("a", None, "0001-01-01"), BatchPartition("a", None, None)]
    project = Project(lake.directory)
    with connect(project) as db:
        cluster, feed = Cluster(db), project.feed()
        tables = scratch.Scratch(cluster, feed, "testing", feed.landing)
        lines = tables.listed([*partition, key_of(partition)] for partition in partitions)
        named = "select line[1] _gate_batch_id, line[2] _gate_tenant_id, line[3] _gate_business_date, line[4] ours"
        keys = lake.trino(f"select ours, {published_key(cluster)} from ({named} from {lines})")
        assert len(lake.trino("show tables from landing")) == 1
        tables.drop_all()
    assert len({ours for ours, theirs in keys if ours == theirs}) == len(partitions)
    assert lake.trino("show tables from landing") == []


def test_a_roster_gives_the_same_lines_as_on_postgres(lake, monkeypatch):
    lake.sql("alter table delivery_completion drop column manifest_revision")
    lake.sql("insert into delivery_completion values (null, 'tenant_a', '2026-09-22', true, 7, now())")
    lake.ship("delivery_completion")
    lake.write(
        "models/roster.sql",
        "select * from (values ('007', null, '2026-03-28', 2), ('new', '2026-03-30', null, 5))"
        " as roster (tenant_id, active_from, active_to, tills)",
    )
    feeds = []
    for name, (arguments, settings) in ROSTERS.items():
        lake.write(f"models/{name}.sql", call(arguments))
        feeds.append(lake_table(f"{name}_feed", **settings | {"manifest": name, "publish_as": f"{name}_out"}))
    lake.declare(*feeds)
    for target in ("lake", "producer"):
        monkeypatch.setenv("DBT_TARGET", target)
        assert lake.dbt("run", "--select", "roster", *ROSTERS).failures() == []
    for name in ROSTERS:
        lines = (
            f"select batch_id, tenant_id, business_date, expected_row_count, delivery_deadline from analytics.{name}"
        )
        in_utc = f"select *, at_timezone(delivery_deadline, 'UTC') from ({lines})"
        on_trino = [(*line[:4], line[5]) for line in lake.trino(in_utc)]
        assert sorted(on_trino) == sorted(lake.sql(lines)) != [], name


def test_an_ungated_target_shows_the_landed_rows_and_the_gate_does_not_take_its_view_for_a_table(lake):
    for name in ROSTERS:
        (lake.directory / "models" / f"{name}.sql").unlink(missing_ok=True)
    lake.sql("insert into source_events values ('a', 'b', '2026-01-01', 'c', 1, now())")
    lake.ship()
    lake.declare(ungated_targets="lake")
    assert lake.dbt("run", "--select", "published_batch").failures() == []
    assert lake.published("_gate_tenant_id, _gate_business_date, _publication_id < 0") == [
        ("b", date(2026, 1, 1), True)
    ]
    lake.declare()
    assert "a view of unjudged rows" in lake.cli("run").stderr
    assert lake.dbt("run", "--select", "published_batch").failures() == []
    assert lake.published() == []
