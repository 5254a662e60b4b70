"""The ledger is made and brought up to date by replaying its migrations."""

import pytest

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger import migrate as ledger
from partition_gate_dagster.ledger.database import WarehouseError
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project

SHAPE = """
select relname, pg_get_viewdef(pg_class.oid),
    array_agg(attname || ' ' || format_type(atttypid, atttypmod) order by attnum)
from pg_class inner join pg_attribute on attrelid = pg_class.oid
where relnamespace = 'analytics_partition_gate'::regnamespace group by pg_class.oid, relname order by 1
"""


def test_a_ledger_of_any_age_is_brought_to_the_same_shape(lab, monkeypatch):
    migrations, shapes = ledger.MIGRATIONS, []
    assert [int(name[:4]) for name in migrations] == sorted({int(name[:4]) for name in migrations})
    for applied in range(1, len(migrations) + 1):
        for known in (migrations[:applied], migrations, migrations):
            monkeypatch.setattr(ledger, "MIGRATIONS", known)
            connect(Project(lab.directory)).close()
        assert lab.column("select name from migration order by applied_at") == migrations
        shapes.append(lab.sql(SHAPE))
        lab.sql("drop schema analytics_partition_gate cascade")
    assert all(shape == shapes[0] for shape in shapes)


def test_a_migration_that_fails_leaves_nothing_of_itself(lab):
    lab.sql("create schema analytics_partition_gate; create table analytics_partition_gate.partition_status ()")
    with pytest.raises(WarehouseError, match="partition_status"):
        connect(Project(lab.directory))
    assert lab.column("select to_regclass('batch_status')") == [None]
    lab.sql("drop table partition_status")
    connect(Project(lab.directory)).close()
    assert lab.column("select name from migration order by 1") == ledger.MIGRATIONS


def test_a_ledger_from_a_newer_version_is_left_alone(lab):
    connect(Project(lab.directory)).close()
    lab.sql("insert into migration values ('9999_from_the_future')")
    with pytest.raises(UsageError, match="newer Partition Gate"):
        connect(Project(lab.directory))
