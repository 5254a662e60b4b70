"""A fingerprint changes with any value, and with nothing else."""

import pytest

from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.fingerprint import row_hash

# Values that differ, many of which PostgreSQL's own hash, or its equality, takes for the same.
VALUES = {
    "numeric": ["1", "-1", "1.0", "0", "NaN"],
    "numeric(8, 2)": ["1", "-1"],
    "bigint": ["0", "1", "4294967296", "4294967297", "-1"],
    "integer": ["0", "1", "-1"],
    "smallint": ["0", "1"],
    "boolean": ["true", "false"],
    "double precision": ["0", "-0", "0.1", "0.10000000000000002"],
    "real": ["0", "-0"],
    "text": ["", " ", "a", "A", "é"],
    "varchar(5)": ["a", "a "],
    "char(2)": ["a", "b"],
    "bytea": ["", "\\x00"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "00000000-0000-0000-0000-000000000001"],
    "date": ["2000-01-01", "2000-01-02", "infinity"],
    "timestamptz(6)": ["2000-01-01 00:00:00.000001Z", "2000-01-01 01:11:34.967296Z"],
    "timestamp": ["2000-01-01 00:00:00.000001", "2000-01-01 01:11:34.967296"],
    "interval": ["1 day", "24 hours"],
    "json": ['{"a":1}', '{"a": 1}', "null"],
    "jsonb": ['{"a": 1}', '{"a": -1}', "[[1]]", "[1]"],
    "numeric[]": ["{}", "{1}", "{-1}", "{null}"],
    "point": ["(1,2)", "(2,1)"],
    "mood": ["glad", "sad"],
    "price": ["1", "-1"],
    "aclitem": ["=r/gate", "=w/gate"],
}


@pytest.fixture(scope="module")
def tables(open_lab):
    with open_lab() as lab:
        lab.sql("create type mood as enum ('glad', 'sad'); create domain price as numeric")
        yield lab


def hash_of(lab, table):
    with Database(Project(lab.directory).profile) as db:
        return row_hash(columns_of(db, Sql(f"landing.{table}")))


@pytest.mark.parametrize("kind", VALUES)
def test_every_value_has_its_own_hash_in_every_zone_and_style(tables, kind):
    values = [*VALUES[kind], None]
    tables.sql(f"drop table if exists typed; create table typed as select unnest(%s::text[])::{kind} as value", values)
    query = f"select {hash_of(tables, 'typed')} from typed"
    hashes = tables.column(query)
    assert len(set(hashes)) == len(values)
    elsewhere = "set timezone = 'Asia/Tokyo'; set datestyle = 'German'; set extra_float_digits = -5;"
    assert tables.column(elsewhere + query) == hashes


def test_a_value_that_moves_to_another_row_or_column_is_seen(tables):
    tables.sql("create table pairs (id integer, a integer, b integer)")
    sums = tables.column(
        f"select sum({hash_of(tables, 'pairs')}) from generate_series(1, 1000) as n, lateral (values"
        " (1, 1, n, 0), (1, 2, -n, 0), (2, 1, -n, 0), (2, 2, n, 0),"
        " (3, 1, 0, n), (3, 2, -n, 0), (4, 1, n, null), (4, 2, -n, 0), (5, 1, null, n), (5, 2, -n, 0)"
        ") as pairs (version, id, a, b) group by n, version"
    )
    assert len(set(sums)) == 5000
