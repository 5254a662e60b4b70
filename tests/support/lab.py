"""A database and a dbt project that gates it, driven the way a user would."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psycopg2
import typer
import yaml

from partition_gate_dagster.cli.app import app
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.onboarding.scaffold import init_project
from partition_gate_dagster.project.project import Project

BATCH = "2026-09-23"
DAY = "2026-09-22"
TENANTS = {"tenant_a": 2, "tenant_b": 2, "tenant_c": 2, "tenant_zero": 0}
SIGNED = ("--by", "finance", "--reason", "agreed with the producer")
LANDING_SQL = (Path(__file__).parent / "landing.sql").read_text()
_COMMAND = typer.main.get_command(app)


@dataclass
class Done:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout.startswith("{"), self.stderr
        return json.loads(self.stdout)


def feed_table(name="source_events", *, table=None, **settings):
    """Return a feed's entry in a source's `tables`. `table` adds to the entry, `settings` to the gate's block."""
    config = {
        "loaded_at_field": "loaded_at",
        "freshness": {"warn_after": {"count": 6, "period": "hour"}, "error_after": {"count": 8, "period": "hour"}},
        "meta": {"partition_gate": {"key": ["record_id"], "publish_as": "published_batch", **settings}},
    }
    return {"name": name, "config": config, **(table or {})}


def reasons(batch):
    """Return a reported batch's findings as {(tenant, reason)}."""
    return {(finding["tenant_id"], finding["reason"]) for finding in batch["findings"]}


def verdicts(batch):
    return tuple(batch[f"{name}_verdict"] for name in ("manifest", "freshness", "completeness", "rows"))


class Lab:
    """The PG* variables name the database. It starts with the three landing tables, empty."""

    def __init__(self, directory):
        self.directory = directory

    def connect(self, *, autocommit=True):
        connection = psycopg2.connect(options="-c search_path=landing,analytics,analytics_partition_gate")
        connection.autocommit = autocommit
        return connection

    def sql(self, statement, *parameters):
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def column(self, statement, *parameters):
        return [row[0] for row in self.sql(statement, *parameters)]

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def declare(self, *tables, **settings):
        """Declare the feed with these settings, or the given feed tables, and bring the project up to date."""
        listed = [
            *(tables or [feed_table(**settings)]),
            {"name": "expected_partitions"},
            {"name": "delivery_completion"},
        ]
        source = {"name": "landing", "schema": "landing", "tables": listed}
        self.write("models/sources.yml", yaml.safe_dump({"version": 2, "sources": [source]}))
        init_project(self.directory, upgrade=True)

    def add_items(self, where="true", **settings):
        """Declare a second feed beside the first, on the same manifest, with those of its rows that meet `where`."""
        self.sql(f"create table items as select * from source_events where {where}")
        self.declare(feed_table(**settings), feed_table("items", **settings, publish_as="published_items"))

    def expect(self, batch=BATCH, tenants=TENANTS, day=DAY, revision="r1", due_in="1 hour"):
        """Write a manifest: {tenant: row count}."""
        self.sql(
            "insert into expected_partitions select %s, key, %s, value::int, value::int = 0, %s, 'producer',"
            " clock_timestamp() - interval '1 hour', now() + %s::interval from jsonb_each_text(%s)",
            *(batch, day, revision, due_in, json.dumps(tenants)),
        )

    def land(self, batch=BATCH, tenants=TENANTS, day=DAY, revision="r1"):
        """Load each tenant's rows, with ids like `2026-09-23/tenant_a/1`, and its completion."""
        self.sql(
            "insert into source_events (record_id, tenant_id, business_date, batch_id, amount, loaded_at)"
            " select concat_ws('/', %s, key, n), key, %s, %s, 10 * n, now() - interval '2 minutes'"
            " from jsonb_each_text(%s), generate_series(1, value::int) as n;"
            "insert into delivery_completion"
            " select %s, key, %s, %s, true, value::int, now() - interval '1 minute' from jsonb_each_text(%s)",
            *(batch, day, batch, json.dumps(tenants), batch, day, revision, json.dumps(tenants)),
        )

    def deliver(self, batch=BATCH, tenants=TENANTS, day=DAY, revision="r1", *, but=(), due_in="1 hour"):
        """Declare a batch and land all of it, but for the named tenants."""
        self.expect(batch, tenants, day, revision, due_in)
        self.land(batch, {name: count for name, count in tenants.items() if name not in but}, day, revision)

    def cli(self, *arguments):
        """Run a command on the project in this process, which spares importing dbt again."""
        stdout, stderr = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
            try:
                _COMMAND([*map(str, arguments), "--project", str(self.directory)], prog_name="partition-gate")
            except SystemExit as ended:
                code = ended.code or 0
            except GateError as error:
                code = error.exit_code
                print(error, file=sys.stderr)
        return Done(code, stdout.getvalue(), stderr.getvalue())

    def spawn(self, *arguments, **options):
        """Start a command as a process of its own."""
        command = [sys.executable, "-m", "partition_gate_dagster", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.directory, **{**pipes, **options})

    def judge(self, *arguments, command="run"):
        """Run the gate, and return the reported batches by id."""
        return {batch["batch_id"]: batch for batch in self.cli(command, *arguments, "--json").json["batches"]}

    def run(self, batch=BATCH, *arguments):
        """Run the gate on one batch, and return its report."""
        return self.judge("--batch", batch, *arguments)[batch]

    def run_with(self, request=None, *, before_publishing=lambda: None):
        """Run the gate from Python, calling the function each time that it is about to publish."""
        project = Project(self.directory)

        def progress(step):
            if step.startswith("Publishing"):
                before_publishing()

        return run_gate(project, project.feed(), request or Request(), progress)

    def dbt(self, *arguments):
        """Run one of the user's own dbt commands."""
        project = Project(self.directory)
        return project.dbt.invoke(arguments, target_path=self.directory / "target" / "partition_gate")

    def published(self, column="record_id"):
        """Return a column of the published table, sorted; nothing if there is no such table."""
        if self.column("select to_regclass('analytics.published_batch')") == [None]:
            return []
        return self.column(f"select {column} from published_batch order by 1")

    def landed(self, column="record_id", where="true"):
        return self.column(f"select {column} from source_events where {where} order by 1")

    def states(self, batch=BATCH):
        """Return each tenant's state in `published_batch_status`."""
        return dict(self.sql("select tenant_id, state from published_batch_status where batch_id = %s", batch))
