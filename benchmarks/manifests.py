"""`manifest load` on a million lines: its memory in each format, and its time against a quarter of the lines."""

import json
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import GATE, Timing, print_row, scratch_server, sql, timed

COLUMNS = ("batch_id", "tenant_id", "business_date", "expected_row_count")
TENANTS = 5000


def lines(count: int) -> Iterator[tuple[str, str, str, int]]:
    for number in range(count):
        day = str(date(2026, 1, 1) + timedelta(number // TENANTS))
        yield day, f"tenant_{number % TENANTS:05}", day, number


def write(path: Path, count: int) -> Path:
    with path.open("w") as file:
        if path.suffix == ".csv":
            file.write(",".join(COLUMNS) + "\n")
            file.writelines(",".join(map(str, line)) + "\n" for line in lines(count))
        else:
            objects = (json.dumps(dict(zip(COLUMNS, line, strict=True))) for line in lines(count))
            file.write('{"partitions": [' + next(objects))
            file.writelines(f",\n{text}" for text in objects)
            file.write("]}")
    return path


def main(count: int = 1_000_000) -> None:
    with scratch_server() as scratch:
        sql("create table orders (batch_id text, tenant_id text, business_date date, loaded_at timestamptz)")
        timed(*GATE, "init", "--table", "public.orders", "--create-control-tables", cwd=scratch)

        def load(name: str, size: int) -> Timing:
            sql("truncate orders_manifest")
            took = timed(*GATE, "manifest", "load", write(scratch / name, size), cwd=scratch)
            if sql("select count(*) from orders_manifest") != size:
                raise SystemExit(f"{name} was not loaded whole")
            return took

        for kind in ("csv", "json"):
            quarter, whole = load(f"quarter.{kind}", count // 4), load(f"whole.{kind}", count)
            ratio = whole.seconds / quarter.seconds
            print_row(
                f"`manifest load`, {count:,} lines of {kind.upper()}",
                f"{whole.seconds:.0f} s, {ratio:.1f}x a quarter of them; {whole.megabytes:.0f} MB",
                "4x; 500 MB",
                ratio <= 4 and whole.megabytes < 500,
            )
        again = timed(*GATE, "manifest", "load", scratch / "whole.csv", cwd=scratch)
        print_row(
            "the same lines again, which changes nothing",
            f"{again.seconds:.0f} s; {again.megabytes:.0f} MB",
            "500 MB",
            again.megabytes < 500 and sql("select count(*) from orders_manifest") == count,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
