"""The terminal's grid fits its window, and its headings stand over their dates."""

import re
from collections import Counter
from datetime import date
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import partition_gate_dagster
from partition_gate_dagster.cli.grid import draw
from partition_gate_dagster.reporting.partitions import Mark, arrange
from partition_gate_dagster.reporting.wording import MEANINGS

START = date(2026, 1, 1).toordinal()
CELLS = st.dictionaries(st.integers(START, START + 500), st.sampled_from(Mark), min_size=1, max_size=40)


@given(st.dictionaries(st.text(max_size=40), CELLS, min_size=1, max_size=4), st.integers(20, 200))
def test_no_line_is_wider_than_the_window(rows, width):
    lines, _, _ = draw(arrange(rows, Counter()), width)
    assert max(line.cell_len for line in lines) <= width
    assert not any("\x1b" in line.plain or "\n" in line.plain for line in lines)


def test_a_heading_starts_over_its_date():
    cells = dict.fromkeys(range(START, START + 60), Mark.PUBLISHED) | {date(2026, 2, 1).toordinal(): Mark.FAILED}
    _, months, days, row = (line.plain for line in draw(arrange({"acme": cells}, Counter()), 100)[0])
    assert months.index("2026-02") == row.index("X")
    assert days[row.index("X") :].startswith("1      8")


def test_a_short_gap_is_shown_and_a_mistyped_year_is_one_column():
    days = [date(206, 1, 1), date(2026, 1, 1), date(2026, 1, 3)]
    grid = arrange({"acme": {day.toordinal(): Mark.PUBLISHED for day in days}}, Counter())
    assert grid.dates == sorted([*days, date(2026, 1, 2)])


def test_every_reason_code_has_its_plain_words():
    rules = Path(partition_gate_dagster.__file__).parent / "gate" / "rules"
    codes = {code for path in rules.iterdir() for code in re.findall(r"'([A-Z]+(?:_[A-Z]+)+|STALE)'", path.read_text())}
    assert codes | {"ROW_TEST_FAILED", "DELIVERY_INCOMPLETE", "WITHDRAWN"} == set(MEANINGS)
