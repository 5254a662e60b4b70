"""Stops a run and a withdrawal on Trino just after their merges, and saves the ledger with both intents pending.

Run it with the code of commit 86eef1b:

    git worktree add ../release 86eef1b
    PYTHONPATH=../release .venv/bin/python tests/released/trino_intents/capture.py CLUSTER_FOLDER
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from partition_gate_dagster.demo.local_postgres import LocalPostgres
from partition_gate_dagster.demo.local_trino import LocalTrino
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from tests.support.lab import BATCH, LANDING_SQL, SIGNED, Lab
from tests.trino.lake import TABLES, Lake, lake_table

HERE = Path(__file__).parent


class Stopped(BaseException):
    pass


def stopped_after_its_merge(lake, *arguments):
    send = Cluster.rows

    def rows(self, name, /, **values):
        answer = send(self, name, **values)
        if "merge" in values:
            raise Stopped
        return answer

    with patch.object(Cluster, "rows", rows), suppress(Stopped):
        raise AssertionError(lake.cli(*arguments))


def capture(directory, cluster):
    Lab(directory).sql(LANDING_SQL)
    lake = Lake(directory, cluster)
    lake.deliver()
    lake.sql("create table items as table source_events")
    lake.ship(*TABLES, "items")
    lake.declare(lake_table(), lake_table("items", publish_as="published_items"))
    assert lake.cli("run", "--feed", "items").exit_code == 0
    stopped_after_its_merge(lake, "run", "--feed", "source_events")
    stopped_after_its_merge(lake, "withdraw", "--feed", "items", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)

    dump = [shutil.which("pg_dump"), "--inserts", "--no-owner", "--schema=lake_analytics_partition_gate", "ledger"]
    text = subprocess.run(dump, check=True, capture_output=True, text=True).stdout.replace(str(directory), "project")
    text = re.sub(r"^(\\(un)?restrict .*|--( (Name|Data|Dumped).*)?|SET .*)\n", "", text, flags=re.M)
    (HERE / "ledger.sql").write_text(re.sub(r"\n{3,}(?=[A-Z]{5})", "\n\n", text))
    tables = {}
    for table in (
        *(f"landing.{name}" for name in (*TABLES, "items")),
        "analytics.published_batch",
        "analytics.published_items",
    ):
        columns = {name: kind for name, kind, *_ in lake.trino(f"describe {table}")}
        rows = lake.trino(f"select {', '.join(f'cast({name} as varchar)' for name in columns)} from {table}")
        tables[table] = {"columns": columns, "rows": rows}
    (HERE / "tables.json").write_text(json.dumps(tables) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        server, cluster = LocalPostgres(Path(scratch, "postgres")), LocalTrino(Path(sys.argv[1]))
        try:
            cluster.start()
            server.start(durable=False)
            for database in ("lab", "ledger"):
                server.create_database(database)
            os.environ.update(server.environment("lab") | cluster.environment())
            Path(scratch, "my project").mkdir()
            capture(Path(scratch, "my project"), cluster)
        finally:
            server.destroy()
