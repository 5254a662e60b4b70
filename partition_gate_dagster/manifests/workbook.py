"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import IO, Any

from partition_gate_dagster.errors import suggest
from partition_gate_dagster.manifests import tables
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions
from partition_gate_dagster.manifests.locations import MOST_BYTES, TOO_LARGE

_LAST_ROW = 1_048_576
# Real parts unpack to some 20 times their size.
_MOST_INFLATION = 100
# openpyxl builds an object for each element of these parts. Excel allows 65,490 styles.
_HELD_WHOLE = re.compile(r"styles|workbook\.xml|Content_Types|\.rels$|docProps/.*xml")
_MOST_ELEMENTS = 150_000
_BOOK_PART = re.compile(r"workbook\d*\.xml$")
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"
_SAVE = "Save it as an ordinary Excel workbook (xlsx), or as CSV."


def read_workbook(file: IO[bytes], options: ReadOptions) -> Cells:
    import openpyxl

    try:
        archive = zipfile.ZipFile(file)
        _refuse_bloat(archive)
        settings = b"".join(archive.read(name) for name in archive.namelist() if _BOOK_PART.search(name))
        _refuse_other_formats(archive, settings)
        # A program that cannot calculate saves each formula with 0, and asks Excel to calculate them on opening.
        zeros_stand_in = bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))
        with warnings.catch_warnings(action="ignore"):
            load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
            rows = partial(_rows, book := load(data_only=True), load(data_only=False), zeros_stand_in)
            title, header = _sheet_with_manifest(book, options, rows)
            return tables.read_table(header, rows(title), options, Cells(f"sheet {title}, row"))
    except BadFile:
        raise
    except Exception:  # openpyxl lets through the errors of the zip, XML and number parsers
        raise BadFile(f"it is damaged or cut short, and not an xlsx workbook that can be read. {_SAVE}") from None


def _refuse_other_formats(archive: zipfile.ZipFile, settings: bytes) -> None:
    names = archive.namelist()
    if _STRICT in settings:
        raise BadFile(f"it is a Strict Open XML workbook. {_SAVE}")
    if "content.xml" in names or "xl/workbook.bin" in names:
        raise BadFile(f"it is an OpenDocument (ods) or a binary (xlsb) workbook. {_SAVE}")
    if not settings:
        raise BadFile("it is a zip archive, and not an xlsx workbook. Unpack it, and name the control file in it.")


def _refuse_bloat(archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
        raise BadFile(TOO_LARGE)
    for part in archive.infolist():
        inflated = part.file_size > max(2**20, _MOST_INFLATION * part.compress_size)
        xml = archive.read(part) if _HELD_WHOLE.search(part.filename) and not inflated else b""
        if inflated or xml.count(b"<") - xml.count(b"</") > _MOST_ELEMENTS:
            raise BadFile(f"its part {part.filename} is bloated past the limit of a workbook. Save the sheet as CSV.")


def _sheet_with_manifest(book: Any, options: ReadOptions, rows: Callable[[str], Any]) -> tuple[str, tables.Row]:
    if options.sheet is not None and options.sheet not in book.sheetnames:
        raise BadFile(f"it has no sheet `{options.sheet}`. {suggest(options.sheet, book.sheetnames)}")
    titles = [options.sheet] if options.sheet else [one.title for one in book if one.sheet_state == "visible"]
    if not titles:
        raise BadFile("it has no visible sheet of cells. Name a hidden one with --sheet.")
    headers = {title: tables.header_among(list(islice(rows(title), tables.HEADER_WITHIN)), options) for title in titles}
    fitting = [title for title, (_, names) in headers.items() if tables.fit(names, options)[0]]
    if fitting[1:]:
        raise BadFile(f"the sheets {', '.join(fitting)} could each be the manifest. Choose one with --sheet.")
    return max(headers.items(), key=lambda pair: tables.fit(pair[1][1], options))


def _rows(book: Any, formulas: Any, zeros_stand_in: bool, title: str) -> Iterator[tables.Row]:
    # Some programs write a wrong size, and the rows past it would be lost.
    for sheet in (book[title], formulas[title]):
        sheet.reset_dimensions()
    for number, (row, written) in enumerate(zip(book[title].rows, formulas[title].rows, strict=True), 1):
        if number > _LAST_ROW:
            raise BadFile(f"sheet {title} has a row past the limit of {_LAST_ROW:,}.")
        if row:
            yield number, [_value(*pair, zeros_stand_in) for pair in zip(row, written, strict=True)]


def _value(cell: Any, written: Any, zeros_stand_in: bool) -> Any:
    """A damaged cell becomes an error, which is raised only if its column is read."""
    value = cell.value
    # A formula that gave empty text is saved with the type `str`.
    if written.data_type == "f" and (cell.data_type != "str" if value is None else zeros_stand_in and value == 0):
        return ValueError("is a formula that was never calculated. Open the workbook in a spreadsheet and save it")
    if value is None:
        return ""
    if cell.data_type == "e":
        return ValueError(f"is the spreadsheet error {value}")
    if isinstance(value, datetime) and value.year == 1900:
        return ValueError("is a small number formatted as a date. Correct the cell's format")
    if type(value) not in (int, float):
        return value
    if abs(value) >= 10**15:
        return ValueError("has more digits than a spreadsheet keeps (15). Store it as text")
    if value != int(value):
        return Decimal(f"{value:.15g}")
    # The format 000 shows 7 as 007, and that is what the producer sees.
    padded = re.fullmatch("00+", cell.number_format or "")
    return str(int(value)).zfill(len(padded[0])) if padded else int(value)
