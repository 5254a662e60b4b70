"""`reconcile` beside one plain anti-join, and its repair beside a full refresh, with 850,000 of 10M rows lost.

Run it with `python -m benchmarks.late_rows [ROWS]`.
"""

import shutil
import sys
import sysconfig
from pathlib import Path

from benchmarks.harness import GATE, print_row, scratch_server, side_by_side, sql, timed
from partition_gate_dagster.demo.late_rows import STAGING, Outage, faulty_copy, lose_rows
from partition_gate_dagster.demo.workspace import example_project
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.project import Project

DAYS = 29
ANTI_JOIN = f"""
select count(*) from freight.shipment_events as raw
where not exists (select from analytics.{STAGING} as model where model.event_id = raw.event_id)
"""
RECONCILE = (
    *(*GATE, "reconcile", "--raw", "freight.shipment_events", "--model", f"analytics.{STAGING}", "--key", "event_id"),
    *("--event-time", "event_timestamp", "--loaded-at", "_fivetran_synced"),
)


def compare_with_anti_join(project: Project, loss: str, rounds: int) -> None:
    sql("vacuum analyze")
    sql("checkpoint")
    contenders = {
        "anti-join": lambda: timed("psql", "--no-psqlrc", "--command", ANTI_JOIN),
        "reconcile": lambda: timed(*RECONCILE, cwd=project.directory, exits=(20,)),
    }
    took = side_by_side(contenders, rounds)
    ours, plain = took["reconcile"], took["anti-join"]
    print_row(
        f"`reconcile`, {loss}",
        f"{ours.seconds:.1f} s, {ours.seconds / plain.seconds:.2f}x one anti-join; {ours.megabytes:.0f} MB",
        "2x; 300 MB",
        ours.seconds <= 2 * plain.seconds and ours.megabytes < 300,
    )


def main(rows: int = 10_000_000) -> None:
    with scratch_server() as scratch:
        example = Project(example_project())
        project = faulty_copy(example, scratch / "project")
        with Database(project.profile) as db:
            lose_rows(db, project, Outage(shipments_a_day=round(rows / 4 / (DAYS - 0.7)), days=DAYS, days_ago=20))
        raw, held = (
            sql(f"select count(*) from {name}") for name in ("freight.shipment_events", f"analytics.{STAGING}")
        )
        lost = sql("select count(distinct event_id) from freight.shipment_events") - held
        compare_with_anti_join(project, f"{lost:,} lost of {raw:,} rows, in an outage of three days", rounds=21)

        model = Path("models/shipments", f"{STAGING}.sql")
        shutil.copyfile(example.directory / model, project.directory / model)
        newest = sql("select txid_current()")
        repair = timed(*RECONCILE, "--repair", cwd=project.directory)
        written = sql(f"select count(*) from analytics.{STAGING} where xmin::text::bigint > {newest}")
        dbt = Path(sysconfig.get_path("scripts"), "dbt")
        refresh = timed(dbt, "run", "--full-refresh", "--select", f"{STAGING}+", cwd=project.directory)
        print_row(
            "`reconcile --repair`, with both reconciliations and the marts",
            f"{written:,} rows written in {repair.seconds:.0f} s; a full refresh takes {refresh.seconds:.0f} s",
            f"only the {lost:,} missing rows",
            written == lost,
        )

        sql(f"delete from analytics.{STAGING} where hashtext(event_id) % 12 = 0")
        compare_with_anti_join(project, f"a twelfth lost on each of the {DAYS} days", rounds=5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
