"""The documented deployment: dagster-postgres, dagster-celery and Redis, with a worker killed in mid-run."""

import os
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import dagster as dg

from tests.support.dagster_lab import CALENDAR, storage_url, wipe_storage
from tests.support.lab import feed_table
from tests.support.processes import kill, running
from tests.support.programs import eventually, free_port, program
from tests.support.site import PATIENCE_SECONDS

DEPLOYMENT = Path(__file__).parents[2] / "docs" / "deployment" / "dagster.yaml"
FEEDS = ("source_events", "refunds")
# The publishing transaction waits for this lock once its rows are copied, so the worker is killed with them in hand.
PAUSE = """
create function landing.pause() returns trigger language plpgsql set lock_timeout = 0 as $$
begin perform pg_advisory_xact_lock(7); return null; end $$;
create trigger pause after insert on analytics.published_source_events execute function landing.pause();
"""


def test_every_feed_is_published_once_though_a_worker_is_killed_in_mid_run(lab, postgres, tmp_path, monkeypatch):
    redis, port = program("redis-server"), free_port()
    lab.declare(*(feed_table(name, publish_as=f"published_{name}", calendar=CALENDAR) for name in FEEDS))
    lab.deliver()
    lab.sql("create table refunds as table source_events")
    assert lab.dbt("run", "--select", "published_source_events").success
    lab.sql(PAUSE)
    lab.write(
        "definitions.py",
        f"import partition_gate_dagster as gate\ndefs = gate.build_definitions({str(lab.directory)!r})",
    )
    shutil.copy(DEPLOYMENT, tmp_path)
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    monkeypatch.setenv("DAGSTER_POSTGRES_URL", storage_url(postgres))
    for name in ("CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"):
        monkeypatch.setenv(name, f"redis://127.0.0.1:{port}/0")

    with ExitStack() as stack:
        start = lambda name, *command, **options: stack.enter_context(  # noqa: E731
            running(*command, log=tmp_path / f"{name}.log", cwd=tmp_path, **options)
        )
        start("redis", redis, "--bind", "127.0.0.1", "--port", port, "--save", "")
        instance = stack.enter_context(dg.DagsterInstance.get())
        wipe_storage()
        gatekeeper = stack.enter_context(closing(lab.connect()))
        gatekeeper.cursor().execute("select pg_advisory_lock(7)")
        workers = [
            start(
                name,
                *(sys.executable, "-m", "celery", "--app", "dagster_celery.app", "worker", "--hostname", name),
                *("--concurrency", 1, "--disable-prefetch", "--without-mingle", "--without-gossip"),
            )
            for name in ("one", "two")
        ]
        daemon = "from dagster._daemon.cli import main; main()"
        start("daemon", sys.executable, "-c", daemon, "run", "--python-file", lab.directory / "definitions.py")

        paused = "select 1 from pg_locks where locktype = 'advisory' and objid = 7 and not granted"
        eventually(lambda: lab.sql(paused), "a worker to be publishing", PATIENCE_SECONDS)
        [doomed] = instance.get_runs(dg.RunsFilter(job_name="source_events_judge"))
        [started] = [entry for entry in instance.all_logs(doomed.run_id) if "Started process for run" in entry.message]
        pid = int(started.dagster_event.engine_event_data.metadata["pid"].value)
        kill(next(worker for worker in workers if worker.pid == os.getpgid(pid)))
        eventually(lambda: not lab.sql(paused), "PostgreSQL to notice")
        assert lab.column("select count(*) from published_source_events") == [0]
        gatekeeper.close()

        def green(feed):
            return len(instance.get_materialized_partitions(dg.AssetKey(f"published_{feed}"))) == 4

        eventually(lambda: all(map(green, FEEDS)), "every feed to be published", PATIENCE_SECONDS)
        assert instance.get_run_by_id(doomed.run_id).is_failure

    for feed in FEEDS:
        assert lab.column(f"select record_id from published_{feed} order by 1") == lab.landed()
    assert sorted(lab.column("select feed from batch_publication")) == sorted(FEEDS)
