"""Judging and publishing 10M rows on a coordinator and two workers, beside the same naive SQL as on PostgreSQL.

Run it with `python -m benchmarks.trino [MILLIONS]`. It needs 14 GB of memory, and is not part of `make bench`.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import trino

from benchmarks.harness import GATE, Timing, print_row, scratch_server, side_by_side, timed
from benchmarks.harness import sql as on_the_ledger
from benchmarks.workload import HERE, SOURCES
from partition_gate_dagster import demo
from partition_gate_dagster.demo.local_trino import CATALOG, WORKERS, LocalTrino

TENANTS = 1000
NAIVE = (
    (HERE / "baselines/naive.sql")
    .read_text()
    .replace(r"\ir reconcile.sql", (HERE / "baselines/reconcile.sql").read_text())
)
LOAD = """
create schema landing;

create table landing.expected_partitions as
select
    'batch_1' as batch_id, 'tenant_' || cast(tenant as varchar) as tenant_id, date '2024-01-02' as business_date,
    {rows} as expected_row_count, tenant
from unnest(sequence(1, {tenants})) as tenants (tenant);

create table landing.delivery_completion as
select batch_id, tenant_id, business_date, now() as completed_at from landing.expected_partitions;

create table landing.source_events with (partitioning = array['bucket(tenant_id, 8)']) as
select
    to_hex(xxhash64(to_big_endian_64(tenant * {rows} + n))) as record_id, tenant_id, business_date, batch_id,
    n % 9973 * 0.25 as amount, now() as loaded_at
from landing.expected_partitions cross join unnest(sequence(1, {rows})) as numbers (n)
"""
# The gate's slowest queries, with the rows that each worker read for them.
PROFILE = """
select
    date_diff('millisecond', created, "end") / 1000.0,
    regexp_extract(regexp_replace(query, '(?s)^\\s*/\\*.*?\\*/'), '\\w+\\s+\\w+'),
    (select map_agg(node_id, rows_read) from read where read.query_id = queries.query_id)
from system.runtime.queries
where "user" = 'gate' and created > from_unixtime({since})
order by 1 desc
"""
READ = """
with read as (
    select query_id, node_id, sum(raw_input_rows) filter (where physical_input_bytes > 0) as rows_read
    from system.runtime.tasks
    group by query_id, node_id
)
"""


def measure(cluster: LocalTrino, project: Path, millions: int) -> None:
    connection = trino.dbapi.Connection("127.0.0.1", cluster.port, "benchmark", catalog=CATALOG)

    def sql(script: str) -> list[Any]:
        return [connection.cursor().execute(statement).fetchall() for statement in script.strip("; \n").split(";")][-1]

    def reset() -> None:
        sql("drop schema if exists analytics cascade; create schema analytics")
        on_the_ledger("drop schema if exists lake_analytics_partition_gate cascade")

    def naive() -> Timing:
        reset()
        began = time.perf_counter()
        sql(NAIVE)
        return Timing(time.perf_counter() - began)

    def gate() -> Timing:
        reset()
        began = time.time()
        took = timed(*GATE, "run", "--batch", "batch_1", cwd=project)
        queries[:] = sql(READ + PROFILE.format(since=began))
        return took

    queries: list[Any] = []
    sql(LOAD.format(tenants=TENANTS, rows=millions * 1_000_000 // TENANTS))
    contenders = {"naive SQL": naive, "gate": gate}
    # The first round warms Java and dbt's parse cache.
    side_by_side(contenders, rounds=1)
    took = side_by_side(contenders)
    ours, theirs = took["gate"], took["naive SQL"]
    ratio = ours.seconds / theirs.seconds
    measured = f"{ours.seconds:.0f} s against {theirs.seconds:.0f} s: {ratio:.2f}x"
    print_row(f"on Trino, judge and publish {millions}M rows, against naive SQL", measured, "2x", ratio <= 2)
    print_row("on Trino, our process's memory", f"{ours.megabytes:.0f} MB", "under 300 MB", ours.megabytes < 300)
    for seconds, statement, read in queries[:2]:
        shares = [read.get(worker) or 0 for worker in WORKERS]
        measured = f"{seconds} s; the workers read {shares[0]:,} and {shares[1]:,} rows"
        print_row(f"the last run's `{statement}`", measured, "both read rows", all(shares))
    print(f"Its other {len(queries) - 2} queries took {sum(seconds for seconds, *_ in queries[2:])} s.")


def main(millions: str = "10") -> None:
    with scratch_server() as scratch:
        cluster, project = LocalTrino(scratch / "trino", print, large=True), scratch / "example"
        (project / "models").mkdir(parents=True)
        (project / "models/sources.yml").write_text(SOURCES % "ledger_target: ledger")
        (project / "profiles.yml").write_text(Path(demo.__file__).with_name("trino_profiles.yml").read_text())
        timed(*GATE, "init", project)
        try:
            cluster.start()
            os.environ.update(cluster.environment())
            measure(cluster, project, int(millions))
        finally:
            cluster.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
