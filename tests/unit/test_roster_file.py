"""A roster's seed, as people and spreadsheets save it."""

import csv
from datetime import date

import pytest

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests.roster_file import as_cell, read_roster

HEADER = "tenant_id,active_from,active_to,min_rows\n"
LINES = [
    {"tenant_id": "007", "active_from": date(2026, 2, 13), "active_to": None, "min_rows": 1200},
    {"tenant_id": "quay", "active_from": date(2026, 4, 1), "active_to": date(2026, 12, 5), "min_rows": 0},
]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (path := tmp_path / "roster.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_roster(path, "roster.csv", {"min_rows": "bigint"}).lines

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "007,2026-02-13,,1200\nquay,2026-04-01,2026-12-05,0\n",
        "\ufeff" + HEADER + ' 007 , 2026-02-13 ,NULL,"1,200"\r\n,,,\r\n\r\nquay,2026-04-01 00:00:00,2026-12-05,0\r\n',
        "Stores\n\nTENANT ID;Active From;Active To;Min Rows\n007;13.02.2026;;1200\nquay;01.04.2026;05.12.2026;0\n",
        'min_rows\ttenant_id\tactive_from\tactive_to\n1200.0\t="007"\t2/13/2026\n0\tquay\t4/1/2026\t5 Dec 2026\n',
        HEADER + "007,13/02/2026,,1200\nquay,01/04/2026,05/12/2026,0\n",
    ],
)
def test_each_way_of_saving_gives_the_same_lines(read, text):
    assert read(text) == LINES


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (HEADER + "a,2026-01-01,,1\nb,2026-01-01,12/5/26,1", "line 3: active_to `12/5/26` has a two-digit year"),
        (HEADER + "a,5-Dec-26,,1", "two-digit year"),
        (HEADER + "a,04/01/2026,,1", "may be 2026-01-04 or 2026-04-01"),
        (HEADER + "a,46113,,1", "`46113` is not a plain date"),
        (HEADER + "a,2026-04-01,2025-12-05,1", "is before active_from"),
        (HEADER + ",2026-04-01,,1", "tenant_id is empty"),
        (HEADER + "a,2026-04-01,,", "min_rows is empty"),
        (HEADER + "a,2026-04-01,,1,200", "`200` is in a column with no name"),
        (HEADER + "a,2026-04-01,,-1", "not clearly a whole number"),
        (HEADER + "1.23457E+11,2026-04-01,,1", "rounded by a spreadsheet"),
        (HEADER + "a,2026-04-01,,1\nTotal,,,1", "`Total` looks like a total"),
        ("store,active_to\na,", "no column is named tenant_id"),
        (HEADER, "lists no tenant"),
        ("", "it is empty"),
        ("a,2026-04-01,,1", "no header"),
        ("tenant_id,active_too\na,2026-04-01", "Did you mean `active_to`"),
        ("tenant_id,Tenant ID\na,b", "two columns are named"),
        (b"tenant_id\nK\xf6ln", "Save it as CSV UTF-8"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(read, text, complaint):
    with pytest.raises(UsageError, match=r"^roster\.csv") as refusal:
        read(text)
    assert complaint in str(refusal.value)


def test_a_name_that_init_writes_is_read_back_the_same_and_is_no_formula(tmp_path):
    names = ["007", " padded ", "=1+1", "@home", "-5", 'o"hare, 2', "# 4"]
    with (tmp_path / "roster.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("tenant_id", "min_rows"), *((as_cell(name), 1) for name in names)])
    assert [line["tenant_id"] for line in read_roster(tmp_path / "roster.csv", "", {}).lines] == names
    assert as_cell("=1+1") == '="=1+1"'
    assert [as_cell(name) for name in ("", "Null", '="&A1&"')] == [None] * 3
