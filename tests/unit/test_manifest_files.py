"""Producers' files give the same manifest however they are saved, or are refused with the line and the remedy."""

import bz2
import gzip
import io
import json
import os
import subprocess
import sys
import threading
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests import cells, locations
from partition_gate_dagster.manifests.cells import ReadOptions
from partition_gate_dagster.manifests.reader import read_manifest, read_manifests
from partition_gate_dagster.manifests.values import NumberReader
from tests.support.programs import free_port

NAMES = ("tenant_id", "business_date", "expected_row_count")
HEADER = ",".join(NAMES) + "\n"
CSV = HEADER + "007,2026-09-22,1234\nMüller,2026-09-02,0\n"
LINES = [("007", date(2026, 9, 22), 1234), ("Müller", date(2026, 9, 2), 0)]
RECORDS = [dict(zip(NAMES, (tenant, str(day), count), strict=True)) for tenant, day, count in LINES]


@pytest.fixture
def read(tmp_path):
    def read_content(content, *names, **options):
        path = tmp_path / "control"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_manifest(str(path), ReadOptions(**options), read_content.notes.append).lines(*names or NAMES))

    read_content.notes = []
    return read_content


def workbook(formats=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in dict(formats).items():
        sheet[cell].number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def with_formulas(*saved):
    """A workbook of a program that cannot calculate. It saves each formula with the value that it is given, or 0."""
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet("data")
        for number, row in enumerate([NAMES, *((tenant, str(day)) for tenant, day, _ in LINES)]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("C2", "=1000+234", None, *saved)
        sheet.write("C3", 0)
    return content.getvalue()


def edited(book, part, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(saved := io.BytesIO(), "w", 8, True, 1) as copy:
        assert old.encode() in source.read(part)
        for name in source.namelist():
            copy.writestr(
                name, source.read(name).replace(old.encode(), new.encode()) if name == part else source.read(name)
            )
    return saved.getvalue()


def unload(*files, total=None):
    entries = [{"url": f"s3://exports/{path}", "meta": {"record_count": count}} for path, count in files]
    return json.dumps({"entries": entries, "meta": {"record_count": total or sum(count for _, count in files)}})


SAME = {
    **{name: CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")},
    **{f"separator {mark!r}": CSV.replace(",", mark) for mark in ("\t", ";", "|", ", ", " | ")},
    **{f"ending {ending!r}": CSV.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",\n")},
    "gzip": gzip.compress(CSV.encode()),
    "title and total": f'Daily "control" file\n# a note\n\n{CSV},,\nTotal,,"1,234"\n',
    "title in brackets": f"[2026-09-23] export\n{CSV}",
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "header in words": CSV.replace(HEADER, " Tenant ID ,BusinessDate,ROW-COUNT\n"),
    "files joined": CSV.replace("Müller", f"\ufeff{HEADER}Müller"),
    "padded quotes": HEADER + '"007" , "2026-09-22" , "0001234"\n="Müller",2026-09-02,  0.0 ',
    "day first": CSV.replace("2026-09-22", "22/09/2026").replace("2026-09-02", "02/09/2026"),
    "month first": CSV.replace("2026-09-22", "9/22/2026").replace("2026-09-02", "9/2/2026 12:00:00 AM"),
    "month names": CSV.replace("2026-09-22", "22-SEP-2026").replace("2026-09-02", '"Wed, September 2nd, 2026"'),
    "compact dates": CSV.replace("2026-09-22", "20260922").replace("2026-09-02", "2026-09-02T00:00:00+09:00"),
    "json array": json.dumps(RECORDS, indent=2),
    "json lines": "\r\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
    "json object": json.dumps({"files": [{"name": "x"}], "partitions": RECORDS, "count": 2}),
    "json objects in objects": json.dumps({"data": {"files": [{"name": "x"}], "partitions": RECORDS}, "links": {}}),
    "json lists in a list": json.dumps(
        {"tenants": [{"tenant": tenant, "days": [{"date": str(day), "rows": rows}]} for tenant, day, rows in LINES]}
    ),
    "json lines that list files": "\n".join(json.dumps({**record, "files": [{"rows": 9}]}) for record in RECORDS),
    "a last value left out": HEADER.strip() + ",remark\n007,2026-09-22,1234,567\nMüller,2026-09-02,0\n",
    "bzip2": bz2.compress(CSV.encode()),
    "separator Ctrl-A": CSV.replace(",", "\x01").encode("cp1252") + b"\x1a",
    "an accent after a megabyte": CSV.replace("Müller", f"#{' ' * 90_000}\n" * 12 + "Müller"),
    "dated total": CSV + "TOTAL,2026-09-22,1234\n",
    "trailer of rows": CSV + "TRAILER,,1234\n",
    "trailer of lines": CSV + "TRAILER,,2\n",
    "total in the title": f"Record count: 1,234\n{CSV}",
    "typed records with names": "H|tenant|date|rows\nD|007|20260922|1234\nD|Müller|20260902|0\nT|2|1234\n",
    "psql": " tenant | date | count\n----+----+---\n 007 | 2026-09-22 | 1234\n Müller | 2026-09-02 | 0\n(2 rows)\n\n",
    "sqlcmd": CSV.replace(HEADER, HEADER + "----,----,--\n")
    + "\n(2 rows affected)\n\nCompletion time: 2026-09-23T06:00",
    **{
        ending: f"{CSV}\n{ending}\n"
        for ending in ("(2 row(s) affected)", "2 rows selected.", "2 rows in set (0.01 sec)")
    },
    "a total for each date": CSV.replace("Müller", "Total,2026-09-22,1234\nMüller") + "Total,2026-09-02,0\nTotal,,1234",
    "each date's total at the end": CSV + "Sum,2026-09-02,0\nSum,2026-09-22,1234\nGrand Total,2026-09-22,1234",
    "undated subtotals": CSV.replace("Müller", "Subtotal,,1234\nMüller") + "Subtotal,,0\nTotal,,1234",
    "a spreadsheet's subtotals": CSV.replace("Müller", "007 Total,,1234\nMüller")
    + "Müller Total,,0\nGrand Total,,1234",
    "a total for each tenant": CSV.replace("Müller", "007,Total,1234\nMüller") + "Müller,Total,0",
    "a block for each partition": "Total rows: 1234\n\n[a]\nTenant: 007\nDate: 2026-09-22\nRows: 1234\n"
    "[b]\nRows: 0\nTenant: Müller\nDate: 2026-09-02\n",
    "markdown": "|tenant|date|rows|\n|---|:-:|--:|\n|007|2026-09-22|1234|\n|Müller|2026-09-02|0|\n",
    "a line a file": "tenant,date,file_name,rows\n007,20260922,1,1000\nMüller,20260902,1,0\n007,20260922,2,234\n",
    "partitions in paths": "FILE_NAME,FILE_SIZE,ROW_COUNT\ntenant=007/dt=2026-09-22/a,9,1200\n"
    "tenant=007/dt=2026-09-22/b,9,34\ntenant=M%C3%BCller/dt=2026-09-02/a,9,0\n",
    "json with its total": json.dumps({"record_count": 1234, "meta": {"total": 2}, "partitions": RECORDS}),
    "json with NaN": json.dumps([{**record, "bytes": float("nan")} for record in RECORDS]),
    "json partition within the line": "\n".join(
        json.dumps({"partition": {"tenant": tenant, "date": str(day)}, "spec_id": 0, "record_count": rows})
        for tenant, day, rows in LINES
    ),
    "xlsx with a calculated formula": with_formulas(1234),
    "xlsx": workbook(
        {"B4": "000"},
        notes=[["Read me"]],
        data=[
            ["Title"],
            [],
            [None, *NAMES],
            [None, 7, date(2026, 9, 22), 1234.0],
            [None, "Müller", "2026-09-02", "0"],
        ],
    ),
}


@pytest.mark.parametrize("variation", SAME)
def test_an_ordinary_variation_gives_the_same_manifest(read, variation):
    assert read(SAME[variation]) == LINES


LINE = HEADER + "a,2026-09-22,"
ONE = "Tenant: a\nDate: 2026-09-22\n"
SHEET = "xl/worksheets/sheet1.xml"
PARTITION = "tenant=a/date=2026-09-22"
REFUSED = {
    "line 2: business_date `01/02/2026` may be 2026-02-01 or 2026-01-02.*--date-format": HEADER + "a,01/02/2026,1",
    "line 2: .* mixes day-first and month-first": HEADER + "a,13/02/2026,1\nb,02/13/2026,1",
    "line 2: business_date `22/09/26` is not a date": HEADER + "a,22/09/26,1",
    "line 2: business_date `2026-02-30` is not a date": HEADER + "a,2026-02-30,1",
    "line 2: .* has a time of day.*--date-format %Y-%m-%dT%H": HEADER + "a,2026-09-21T22:00:00Z,1",
    "line 2: expected_row_count `1.234` may be 1234 or 1.234.*--thousands": LINE + "1.234",
    "line 2: expected_row_count `1,000` may be 1000 or 1\\.": LINE.replace(",", ";") + "1,000",
    "line 3: expected_row_count is empty": LINE + "1\nb,2026-09-22,",
    "`12.5` is not a whole number": LINE + "12.5",
    "`-1` is not a whole number": LINE + "-1",
    "`9{20}` is not a whole number": LINE + "9" * 20,
    "`12,34` is not a whole number": LINE + '"12,34"',
    "rounded by a spreadsheet": LINE + "1.23457E+11",
    "tenant_id `1.23457E.11` has been rounded": HEADER + "1.23457E+11,2026-09-22,1",
    "control: it declares no partition": '{"partitions": []}',
    "line 2: it has 4 values": LINE + "1,234",
    "line 3: it has 5 values": HEADER.strip() + ",remark\na,2026-09-22,1,\nb,2026-09-22,1,234,",
    "line 3: `1,234` may be one number or two": HEADER.strip() + ",remark\na,2026-09-22,1\nb,2026-09-22,1,234",
    "line 2: `12,345` may be one": HEADER.strip() + ",remark\na,2026-09-22,12,345\nb,2026-09-22,1",
    "line 2: `2,345` may be one": HEADER.strip() + ",remark,more\na,2026-09-22,2,345",
    "line 3: `9,876` may be one": "tenant,date,bytes,rows,remark\na,2026-09-22,5,1\nb,2026-09-22,9,876,1",
    "line 2: its quotes do not pair up": LINE + '"1\nb,2026-09-22,2\n',
    "line 3: tenant `a` on 2026-09-22 is declared again, after line 2": LINE + "1\na,22 Sep 2026,1",
    "line 3: the total is 3, but the lines add up to 1": LINE + "1\nTotal,,3",
    "line 4: it comes after the total": LINE + "1\nTotal,,1\nb,2026-09-22,1",
    "line 2: the count is 0, and allow_empty is empty": HEADER.strip() + ",allow_empty\na,2026-09-22,0,",
    "`rows` and `count` could both be expected_row_count": "tenant,date,rows,count\na,2026-09-22,1,2",
    "found no tenant_id among `shop`.*--column tenant_id=NAME": "shop;date;rows\na;2026-09-22;1",
    "--header": "a,2026-09-22,1",
    "batch_id `9/23/2026` looks like a date": "batch," + HEADER + "9/23/2026,a,9/22/2026,1",
    "neither UTF-8 nor Western.*--encoding": (HEADER + "Москва,2026-09-22,1").encode("cp1251"),
    "which gives `£ódŸ`": (LINE + "1\nŁódź,2026-09-22,1").encode("cp1250"),
    "which gives `MÃ¼ller`": (HEADER + "Müller,2026-09-22,1\n").encode() + b"\xe9,2026-09-22,1",
    "`Sep 2026` is not a date": HEADER + "a,Sep 2026,1",
    "`201010` is not a date": HEADER + "a,201010,1",
    "`2026-09-23 06:00 CET` is not a date": "deadline," + HEADER + "2026-09-23 06:00 CET,a,2026-09-22,1",
    "`2026-09-23 06:00 GMT.2` is not a date": "deadline," + HEADER + "2026-09-23 06:00 GMT+2,a,2026-09-22,1",
    "line 4: the total is 5, but the lines add up to 1,234": CSV + "TOTAL,2026-09-22,5",
    "the total is 5, but the lines add up to 1,234, and there are 2 lines": CSV + "TRAILER,,5",
    "line 1: the total is 6, but": f"# total rows = 6\n{CSV}",
    "the total is 3, but there are 2 lines": CSV + "(3 rows)",
    "line 3: the total is 4, but": "H|ORDERS|20260922\nD|a|20260922|5\nT|1|4",
    "line 3: the total is 1, but": "H|ORDERS|20260922\nD|a|20260922|5\nT|1|1",
    "the total is 3, but there are 2 lines\\.": CSV + "(3 rows affected)",
    "line 3: the total is 2, but the lines add up to 1\\.": LINE
    + "1\nTotal,2026-09-22,2\nb,2026-09-23,2\nTotal,2026-09-23,2",
    "line 4: other dates have a total and this one has none": LINE + "1\nTotal,2026-09-22,1\nb,2026-09-23,2",
    "line 5: the total is 3, but the lines add up to 2": LINE + "1\nSubtotal,,1\nb,2026-09-23,2\nSubtotal,,3",
    "line 3: business_date is empty.*--trailer": LINE + "1\nAll stores,,1",
    "line 4, Total-Records: the total is 9, but the lines add up to 5": f"{ONE}Record-Count: 5\nTotal-Records: 9",
    "line 3, Files: the total is 2, but there is 1 line": f"{ONE}Files: 2\n\nFile: x\nRows: 5",
    "line 3: the total is 9, but the lines add up to 5": f"{ONE}Rows: 9\n\nFile: x\nRows: 5",
    "line 5: expected_row_count is given again": f"{ONE}Rows: 9\nFile: x\nRows: 5",
    "is declared again.*--column file=NAME": f"{ONE}\nPart: 1\nRows: 5\n\nPart: 2\nRows: 4",
    "it is a Strict Open XML workbook. Save it as an ordinary": edited(
        workbook(data=[NAMES]),
        "xl/workbook.xml",
        "schemas.openxmlformats.org/spreadsheetml/2006",
        "purl.oclc.org/ooxml/spreadsheetml",
    ),
    "it has no visible sheet": edited(workbook(data=[NAMES]), "xl/workbook.xml", '"visible" r:', '"hidden" r:'),
    "workbook that can be read. Save it as": edited(workbook(data=[NAMES]), SHEET, "</row>", "</wor>"),
    "not valid JSON: look for a missing or extra comma, quote or bracket.$": '[{"tenant": "a" "rows": 1}]',
    "it cannot be unpacked: it is damaged or cut short.$": gzip.compress(b"a")[:10] + b"not deflated",
    "`0001-01-01T00:00.09:00` is": "deadline," + HEADER + "0001-01-01T00:00+09:00,a,2026-09-22,1",
    "no trailer record": "H|ORDERS|20260922\nD|a|20260922|5\n",
    "record_count: the total is 12, but": json.dumps({"partitions": RECORDS, "record_count": 12}),
    "expected_row_count: the total is 2, but": json.dumps({"partitions": RECORDS, "expected_row_count": 2}),
    "total_rows: the total is 7, but": json.dumps([{"lines": RECORDS[:1]}, {"total_rows": 7, "lines": RECORDS[1:]}]),
    "line 3: `x.csv` is listed twice": "file,tenant,date,rows\nx.csv,a,2026-09-22,1\nx.csv,a,2026-09-22,1",
    "found no tenant_id in a column or in the name `A_20260922.csv`.*--pattern": "file,rows\nA_20260922.csv,1",
    "line 2: it is longer than the limit": HEADER + '"\n",' * 50_000,
    "one value is longer than the limit": json.dumps([{"tenant": "a" * 2**21}]),
    "has a row past the limit": edited(workbook(data=[NAMES, LINES[0]]), SHEET, 'r="2"', 'r="2000000000"'),
    "xl/styles.xml is bloated": edited(
        workbook(data=[NAMES]),
        "xl/styles.xml",
        "</cellXfs>",
        "".join(f'<xf xfId="{n}"/>' for n in range(160_000)) + "</cellXfs>",
    ),
    "sheet1.xml is bloated": edited(workbook(data=[NAMES]), SHEET, "</row>", "<c/>" * 10**6 + "</row>"),
    "row 2: expected_row_count is a formula that was never calculated": with_formulas(),
    "row 3: tenant_id is a formula that was never": workbook(data=[NAMES, LINES[0], ["=A2", "=B2+1", "=C2"]]),
    "row 3: the total is a formula that was never": workbook(data=[NAMES, LINES[1], ["Total", None, "=SUM(C2)"]]),
    "it declares no partition": HEADER,
    "it is empty": "\ufeff\n",
    "longer than the limit": LINE + "1" * 100_001,
    "damaged or cut short": gzip.compress(CSV.encode())[:-9],
    "not an xlsx workbook": workbook(data=[NAMES])[:-100],
    "Choose one with --sheet": workbook(monday=[NAMES], tuesday=[NAMES]),
    "sheet data, row 2: tenant_id is the spreadsheet error #N/A": workbook(data=[NAMES, ["#N/A", "2026-09-22", 1]]),
    "more digits than a spreadsheet keeps": workbook(data=[NAMES, [10**16, "2026-09-22", 1]]),
    "row 2: expected_row_count is a formula": workbook(data=[NAMES, ["a", "2026-09-22", "=1+1"]]),
    "not valid JSON: it is cut short": json.dumps(RECORDS)[:-1],
    "the key `rows` is repeated": '[{"tenant": "a", "date": "2026-09-22", "rows": 1, "rows": 2}]',
    "`True` is not a number of rows": '{"tenant": "a", "date": "2026-09-22", "rows": true}',
    "tenant_id is a list or an object": '{"tenant": ["a"], "date": "2026-09-22", "rows": 1}',
    "line 2: found no expected_row_count": json.dumps(RECORDS[0]) + '\n{"tenant": "a", "date": "2026-09-22"}',
    "nested too deeply": "[" * 50_000,
    "`a.new` and `b.old` could each be": json.dumps({"a": {"new": RECORDS}, "b": {"old": RECORDS}}),
    "could each be the manifest": json.dumps({"new": RECORDS, "old": RECORDS}),
    "Unload with MANIFEST VERBOSE": json.dumps({"entries": [{"url": f"s3://exports/{PARTITION}/0"}]}),
    "its tenant_id is __HIVE_DEFAULT_PARTITION__": unload(("tenant=__HIVE_DEFAULT_PARTITION__/date=2026-09-22/0", 1)),
    "is listed twice": unload((f"{PARTITION}/0", 1), (f"{PARTITION}/0", 1)),
    "record_count: the total is 9": unload((f"{PARTITION}/0", 1), total=9),
}


@pytest.mark.parametrize("complaint", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(REFUSED[complaint])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Shop,Day,N,rows\n007,22.09.26,1.234,9\nMüller,02.09.26,0,9", {
            "columns": {"tenant_id": "shop", "business_date": "Day", "expected_row_count": "N"},
            "date_format": "%d.%m.%y",
            "thousands": ".",
        }),
        (CSV.removeprefix(HEADER).replace(",", "|"), {"header": "tenant,date,rows"}),
        (CSV.replace(",", ":").encode("mac_roman"), {"delimiter": ":", "encoding": "mac_roman"}),
        (workbook(old=[NAMES], new=[NAMES, *LINES]), {"sheet": "new"}),
        ("file|rows\nin/O_007_20260922.1|1230\nO_007_20260922.2|4\nO_Müller_2026-09-02.1|0", {
            "pattern": "O_{tenant}_{date}.*",
        }),
        ("H|ORDERS|20260923\nD|007|20260922|1234\nD|Müller|20260902|0\nT|20260923|1234|2", {
            "header": "type,tenant,date,rows",
        }),
        (CSV.replace("-22", "-22T17:00:00").replace("-02", "-02T17:00:00"), {"date_format": "%Y-%m-%dT%H:%M:%S"}),
        (CSV.replace(HEADER, HEADER + "All stores,2026-09-22,1234\n"), {"trailer": "all stores"}),
        (CSV + "All stores,,1234", {"trailer": "All stores"}),
    ],
    ids=["names and forms", "no header", "separator and encoding", "sheet", "pattern", "typed records",
         "time of day", "named total", "undated named total"],
)  # fmt: skip
def test_an_option_settles_what_the_file_leaves_open(read, content, options):
    assert read(content, **options) == LINES


@pytest.mark.parametrize("name", ["Müller", "Færøerne", "SÃO TOMÉ", "Città", "é"])
def test_a_guessed_encoding_is_mentioned_with_what_it_gave(read, name):
    assert read(f"{HEADER}{name},2026-09-22,1".encode("cp1252"))[0][0] == name
    assert f"Windows-1252. If `{name.split()[0]}` is wrong" in read.notes[0]


def test_a_tenant_may_look_like_a_total_or_a_comment(read):
    content = LINE + "1\n#2,2026-09-22,1\nT,2026-09-22,1\nTotal,2026-09-22,7"
    assert [line[0] for line in read(content, no_trailer=True)] == ["a", "#2", "T", "Total"]
    assert [line[0] for line in read(content + "\nb,2026-09-22,1")] == ["a", "#2", "T", "Total", "b"]
    with pytest.raises(UsageError, match="the total is 7"):
        read(content)
    assert "--no-trailer" in read.notes[-1]


def test_a_line_that_is_the_sum_of_the_others_is_mentioned_and_can_be_named_as_the_total(read):
    day = "a,{0},1\nb,{0},2\nAll stores,{0},3\n"
    for days in (["2026-09-22"], ["2026-09-21", "2026-09-22"]):
        content = HEADER + "".join(map(day.format, days))
        assert len(read(content)) == 3 * len(days)
        assert "sum of the others. If it is a total, give --trailer 'All stores'" in read.notes.pop()
        assert [line[0] for line in read(content, trailer="All stores")] == ["a", "b"] * len(days)
    with pytest.raises(UsageError, match="line 7: the total is 4"):
        read(content[:-2] + "4", trailer="All stores")
    read(LINE + "2\nb,2026-09-22,2\nc,2026-09-22,0")
    assert read.notes == []


@pytest.mark.parametrize(
    "content",
    [
        "# done\ntenant=north\nbusiness_date = 2026-09-22\nRECORD_COUNT='5'\n",
        "Tenant: north\r\nDate: 22.09.2026\r\nRows: 5",
        "H|ORDERS|20260922\nD|north|20260922|5\nT|1|5\n",
        "tenant=north\ndate=2026-09-22\nfile=a\nrows=2\nfile=b\nrows=3\ntotal_rows=5\n",
        "tenant=north\ndate=2026-09-22\nfile=a\nfile=b\nrows=5\n",
    ],
)
def test_a_file_of_one_partition_is_read(read, content):
    assert read(content) == [("north", date(2026, 9, 22), 5)]


@pytest.mark.parametrize("content", ["rows=5", "Files: 2\n\nData-File: a.gz\nRows: 2\n\nData-File: b.gz\nRows: 3"])
def test_a_control_files_own_name_may_give_its_partition(tmp_path, content):
    (path := tmp_path / "ORDERS_NEW_YORK_20260922.done").write_text(content)
    manifest = read_manifest(str(path), ReadOptions(pattern="ORDERS_{tenant}_{date}.done"), print)
    assert list(manifest.lines(*NAMES)) == [("NEW_YORK", date(2026, 9, 22), 5)]


AMOUNTS = "tenant;date;file;rows;Amount Total\na;2026-09-22;1;1;{}\na;2026-09-22;2;1;{}\nb;2026-09-22;1;0;\n"


@pytest.mark.parametrize(
    ("written", "exactly"),
    [
        (("0.1", "0.2"), "0.3"),
        (("1.234,50", "-0,125"), "1234.375"),
        (("(1.50)", "2.25-"), "-3.75"),
        (("1,234", "1,000.5"), "2234.5"),
        (("$1,234", "-$1,000.50"), "233.5"),
        (("1.234,50\xa0€", "(€ 0,50)"), "1234"),
        (("CHF 1'234.50", "$ -"), "1234.5"),
        (("R$ 2,50", "12,25 zł"), "14.75"),
        (("1" * 30 + ".01", "0.01"), "1" * 30 + ".02"),
    ],
)
def test_a_control_total_is_read_and_summed_exactly(read, written, exactly):
    content = AMOUNTS.format(*written)
    assert read(content, "amount_total", totals=("amount_total",)) == [(Decimal(exactly),), (None,)]
    assert read.notes == []
    read(content)
    assert "Not read: `Amount Total`" in read.notes[0]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (AMOUNTS.format("1,234", "5"), "may be 1234 or 1.234.*--thousands"),
        (AMOUNTS.format("1", ""), "line 3: the count is 1, and amount_total is empty"),
        (AMOUNTS.format("1", "12 MIO"), "`12 MIO` is not a number"),
        (AMOUNTS.format("1", "12$50"), "`12.50` is not a number"),
        (AMOUNTS.format("1", "NaN"), "`NaN` is not a number"),
        (AMOUNTS.format("1", "2") + "Total;;;2;3.01", "the total is 3.01, but the lines add up to 3 in `amount_total`"),
        (json.dumps({"amount_total": 2.5, "lines": [{**RECORDS[0], "amount_total": 2}]}), "the total is 2.5, but"),
    ],
)
def test_a_doubtful_control_total_is_refused(read, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(content, totals=("amount_total",))


def test_several_files_are_one_manifest_in_which_no_partition_comes_twice(tmp_path):
    def read_all(*contents):
        for name, content in zip("abc", contents, strict=False):
            (tmp_path / name).write_text(content)
        return list(
            read_manifests([str(tmp_path / n) for n in "abc"[: len(contents)]], ReadOptions(), print).lines(*NAMES)
        )

    first, second = map(json.dumps, RECORDS)
    assert read_all(first, second) == LINES
    with pytest.raises(UsageError, match=r"/c: tenant `007` on 2026-09-22 is declared again, after .*/a"):
        read_all(first, second, first)
    with pytest.raises(UsageError, match=r"Only one of .* has manifest_revision"):
        read_all(first, json.dumps({**RECORDS[1], "revision": "r2"}))


def test_two_numbers_side_by_side_are_two_values_where_every_line_is_whole(read):
    assert read(HEADER.strip() + ",bytes\na,2026-09-22,1,234\nb,2026-09-22,2,") == [
        ("a", date(2026, 9, 22), 1),
        ("b", date(2026, 9, 22), 2),
    ]


def test_a_total_beside_a_list_is_a_line_only_if_the_list_names_no_partitions(read):
    whole = {"tenant": "a", "date": "2026-09-23", "rows": 1234}
    for wrapped in (lambda one: one, lambda one: [one]):
        assert read(json.dumps(wrapped({**whole, "partitions": RECORDS}))) == LINES
        assert read(json.dumps(wrapped({**whole, "files": [{"rows": 4}]}))) == [("a", date(2026, 9, 23), 1234)]


def test_what_the_enclosing_objects_say_holds_for_their_lines(read):
    inner = [{"batch": "b1", "lines": RECORDS[:1]}, {"batch": "b2", "revision": "r3", "lines": RECORDS[1:]}]
    content = json.dumps({"header": {"revision": "r2"}, "previous": {"owner": "x"}, "data": {"batches": inner}})
    assert read(content, "batch_id", "manifest_revision", "manifest_owner") == [("b1", "r2", None), ("b2", "r3", None)]


def test_optional_columns_are_read(read):
    content = f"{HEADER.strip()},Allow Empty,Revision,Deadline\na,2026-09-22,0,Y,01,2026-09-23 6:30 pm +0200"
    assert read(content, "allow_empty", "manifest_revision", "delivery_deadline") == [
        (True, "01", datetime(2026, 9, 23, 16, 30, tzinfo=UTC))
    ]


def test_a_value_from_the_command_line_fills_a_column_and_never_overrides_one(read):
    content = json.dumps({"partitions": RECORDS, "batch": "b1"})
    assert set(read(content, "batch_id", "manifest_owner", constants={"manifest_owner": "x"})) == {("b1", "x")}
    with pytest.raises(UsageError, match="batch_id is `b1`, but the command line says `b2`"):
        read(content, constants={"batch_id": "b2"})
    assert read(content, "batch_id", constants={"batch_id": "b2"}, columns={"batch_id": ""}) == [("b2",)] * 2


@given(st.integers(0, 2**63 - 1), st.sampled_from([",", ".", " ", "\xa0", "'"]), st.booleans())
def test_a_grouped_count_is_read_right_or_refused(count, mark, semicolons):
    text = f"{count:,}".replace(",", mark)
    try:
        assert NumberReader([text], None, semicolons).count(text) == count
    except ValueError:
        assert 1000 <= count < 10**6
        assert NumberReader([text], mark, semicolons).count(text) == count
        assert NumberReader([text, f"1{mark}000{mark}000"], None, semicolons).count(text) == count


def test_an_unload_is_summed_by_the_partitions_in_its_paths(read):
    content = unload(
        ("run=1/tenant_id=007/year=2026/month=9/day=2/0000_part_00", 5),
        ("run=1/tenant_id=a%2Fb%3D+%25/year=2026/month=9/day=2/0000_part_00", 3),
        ("run=1/tenant_id=007/year=2026/month=9/day=2/0001_part_00", 2),
    )
    assert read(content) == [("007", date(2026, 9, 2), 7), ("a/b=+%", date(2026, 9, 2), 3)]
    assert "--unload-header" in read.notes.pop()
    assert [count for *_, count in read(content, unload_header=True)] == [5, 2]
    parquet = unload((f"{PARTITION}/0.parquet", 4))
    assert (read(parquet), read.notes) == ([("a", date(2026, 9, 22), 4)], [])
    with pytest.raises(UsageError, match="cannot have a header line"):
        read(parquet, unload_header=True)


def test_a_json_document_may_be_longer_than_one_value(read):
    records = [{"tenant": f"t{n}", "date": "2026-09-22", "rows": n, "remark": "é" * 9000} for n in range(200)]
    content = json.dumps({"others": [1] * 9, "lines": records}, ensure_ascii=False)
    assert [count for *_, count in read(content)] == list(range(200))


@pytest.mark.parametrize(("module", "limit"), [(cells, "MOST_LINES"), (locations, "MOST_BYTES")])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(UsageError, match="the limit of"):
        read(CSV)


def test_a_place_that_cannot_be_read_is_explained_in_plain_words(tmp_path):
    for place, cause in {
        tmp_path: "it is a folder",
        "nothing://bucket/m": "`nothing` is not a kind of URL",
        f"http://127.0.0.1:{free_port()}/m": "the server does not answer",
    }.items():
        with pytest.raises(UsageError, match=f"it cannot be read: {cause}"):
            read_manifest(str(place), ReadOptions(), print)


def test_a_url_is_read_whole_or_not_at_all_and_its_credentials_are_not_shown():
    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] == "Basic bWU6aHVzaA==" else 401)
            self.send_header("Content-Length", str(len(CSV.encode()) + ("short" in self.path)))
            self.end_headers()
            self.wfile.write(CSV.encode())

    with HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            assert list(read_manifest(f"http://me:hush@{host}/m", ReadOptions(), print).lines(*NAMES)) == LINES
            for url, complaint in ((f"me:hush@{host}/short", "cut short"), (f"{host}/m?key=hush", "401")):
                with pytest.raises(UsageError, match=complaint) as refusal:
                    read_manifest(f"http://{url}", ReadOptions(), print)
                assert "hush" not in str(refusal.value)
        finally:
            server.shutdown()


def test_the_command_reads_standard_input_with_no_project(tmp_path):
    command = [sys.executable, "-m", "partition_gate_dagster", "manifest", "read", "-", "--batch", "b1", "--json"]
    done = subprocess.run(command, input=CSV.encode("utf-16"), capture_output=True, cwd=tmp_path, check=True)
    assert json.loads(done.stdout) == {"partitions": [{"batch_id": "b1", **record} for record in RECORDS]}


def test_a_name_that_the_terminal_cannot_show_is_escaped_and_json_keeps_it(tmp_path):
    (tmp_path / "manifest.csv").write_text(CSV, encoding="utf-8")
    command = [sys.executable, "-m", "partition_gate_dagster", "manifest", "read", tmp_path / "manifest.csv"]
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert rb"M\xfcller" in subprocess.check_output(command, env=ascii_only)
    document = json.loads(subprocess.check_output([*command, "--json"], env=ascii_only))
    assert document["partitions"][1]["tenant_id"] == "Müller"
