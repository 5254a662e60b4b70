"""The demo's 365 weather batches through `partition-gate run`, against one of them."""

from benchmarks.harness import GATE, Timing, print_row, scratch_server, side_by_side, timed
from partition_gate_dagster.demo import producer
from partition_gate_dagster.demo.workspace import Workspace
from partition_gate_dagster.ledger.database import Database


def main() -> None:
    with scratch_server() as scratch:
        workspace = Workspace(scratch / "demo")
        try:
            project = workspace.start()
            with Database(project.profile) as db:
                producer.load_weather(db)

            def first_run(*selection: str) -> Timing:
                timed("psql", "-c", "drop schema if exists analytics, analytics_partition_gate cascade")
                return timed(*GATE, "run", "--feed", "weather", *selection, cwd=project.directory, exits=(0, 20))

            first_run()
            taken = side_by_side({"one": lambda: first_run("--batch", "2013-06-01"), "year": first_run})
        finally:
            workspace.reset()
    one, year = taken["one"], taken["year"]
    ratio = year.seconds / one.seconds
    measured = f"{ratio:.2f} x ({year.seconds:.1f} s, {one.seconds:.1f} s), {year.megabytes:.0f} MB"
    print_row("365 weather batches, against one", measured, "3 x, 400 MB", ratio <= 3 and year.megabytes < 400)


if __name__ == "__main__":
    main()
