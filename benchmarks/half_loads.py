"""`min_volume: 60%` against a 14-day z-score of 3, on a year of scheduled flights by carrier (nycflights13, CC0).

Each trial halves a random 2% of the partitions that have 20 rows or more, all at once. No database is needed: the
gate's own estimate is called on the counts.
"""

import csv
import io
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from importlib.metadata import distribution
from zipfile import ZipFile

from benchmarks.harness import print_row
from partition_gate_dagster.gate.usual_volume import Day, is_low, usual_sizes

TRIALS, SHARE_HALVED, FEWEST_ROWS, MIN_VOLUME = 20, 0.02, 20, 0.6
# Both rules need history, so the first four weeks are neither halved nor counted.
FIRST_COUNTED = date(2013, 1, 29)

Counts = dict[date, int]


def flights_by_carrier() -> dict[str, Counts]:
    counts: dict[str, Counter[date]] = defaultdict(Counter)
    archive = ZipFile(str(distribution("nycflights13").locate_file("nycflights13/data/flights.csv.zip")))
    with archive, archive.open("flights.csv") as stream:
        for row in csv.DictReader(io.TextIOWrapper(stream)):
            counts[row["carrier"]][date(int(row["year"]), int(row["month"]), int(row["day"]))] += 1
    return {carrier: dict(of_carrier) for carrier, of_carrier in sorted(counts.items())}


def held_by_min_volume(counts: Counts) -> set[date]:
    usual = usual_sizes((Day(day, rows, checked=True) for day, rows in counts.items()), MIN_VOLUME)
    return {day for day in usual if is_low(counts[day], usual[day].rows, MIN_VOLUME)}


def held_by_z_score(counts: Counts) -> set[date]:
    """The 14 days include the day itself, as in Elementary's default."""
    held = set()
    for day, rows in counts.items():
        window = [counts[one] for ago in range(14) if (one := day - timedelta(ago)) in counts]
        if len(window) > 1 and rows < statistics.fmean(window) - 3 * statistics.stdev(window):
            held.add(day)
    return held


def shares_held(carriers: dict[str, Counts], rule: Callable[[Counts], set[date]]) -> tuple[float, float]:
    """Return the share of the halved partitions that the rule holds, and the share of the whole ones."""
    chance, tally = random.Random(0), Counter[tuple[bool, bool]]()
    for _ in range(TRIALS):
        for counts in carriers.values():
            counted = sorted(day for day in counts if day >= FIRST_COUNTED)
            halved = {day for day in counted if counts[day] >= FEWEST_ROWS and chance.random() < SHARE_HALVED}
            held = rule({day: rows // 2 if day in halved else rows for day, rows in counts.items()})
            tally.update((day in halved, day in held) for day in counted)
    caught, false_alarms = (tally[cut, True] / (tally[cut, True] + tally[cut, False]) for cut in (True, False))
    return caught, false_alarms


def main() -> None:
    carriers = flights_by_carrier()
    for name, rule in (("`min_volume: 60%`", held_by_min_volume), ("a 14-day z-score of 3", held_by_z_score)):
        caught, false_alarms = shares_held(carriers, rule)
        measured = f"catches {caught:.1%} of halved partitions, holds {false_alarms:.2%} of whole ones"
        print_row(f"Half loads, by {name}", measured, "95%, 0.3%", caught >= 0.95 and false_alarms <= 0.003)


if __name__ == "__main__":
    main()
