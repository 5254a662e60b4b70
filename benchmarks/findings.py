"""A batch of 200,000 tenants of which none has arrived: the gate's memory, and the size of its bundle."""

from benchmarks.harness import print_row, scratch_server
from benchmarks.workload import Workload

FINDINGS = 200_000


def main() -> None:
    with scratch_server() as scratch:
        work = Workload(scratch, "findings", tenants=FINDINGS, rows=1)
        work.sql("truncate landing.source_events")
        run = work.gate("run", "--json", exits=(20,))
        bundle = max((work.project / "evidence" / "source_events").iterdir())
        megabytes = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file()) / 10**6
    measured = f"{run.megabytes:.0f} MB of memory, and a bundle of {megabytes:.0f} MB, in {run.seconds:.0f} s"
    print_row(f"{FINDINGS:,} findings", measured, "400 MB, 100 MB", run.megabytes < 400 and megabytes < 100)


if __name__ == "__main__":
    main()
