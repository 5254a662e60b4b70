"""Plays a short history with release 0.1, and stores what it leaves behind. README.md says how to run it."""

import json
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import survey
from partition_gate_dagster.warehouse.local_postgres import LocalPostgres
from recording import HERE, PROJECT, SETTINGS_SCHEMA, add_project, backdate, expect

from tests.support.lab import LANDING_SQL, SIGNED, Lab, feed_table


def play(lab):
    lab.sql((HERE / "enum.sql").read_text())
    lab.sql(LANDING_SQL)
    lab.sql("alter table source_events add channel types.channel default 'web'")
    tested = {"columns": [{"name": "amount", "data_tests": ["not_null"]}]}
    patient = feed_table(overlap="replace", table=tested)
    patient["config"]["freshness"] = {"error_after": {"count": 36500, "period": "day"}}
    lab.declare(patient)

    lab.land("adopted", {"tenant_a": 2, "tenant_b": 1}, "2024-03-01")
    lab.sql("delete from delivery_completion")
    backdate(lab)
    expect(0, lab.cli("adopt", "--to", "2024-03-01", *SIGNED))

    lab.deliver("held", day="2024-03-02", but=["tenant_c"])
    lab.deliver("waived", day="2024-03-03", but=["tenant_b"])
    lab.deliver("superseded", day="2024-03-04")
    lab.deliver("published", day="2024-03-05")
    lab.sql("update source_events set channel = 'shop' where amount > 10 and batch_id <> 'adopted'")
    backdate(lab)
    expect(0, lab.cli("authorize", "--batch", "published", "--revision", "r1", *SIGNED))
    expect(20, lab.cli("run"))

    expect(0, lab.cli("waive", "--batch", "waived", "--expires", "2099-01-01T00:00:00Z", *SIGNED))
    lab.deliver("restated", {"tenant_a": 3, "tenant_b": 0}, "2024-03-04")
    backdate(lab)
    expect(0, lab.cli("run", "--batch", "waived", "--batch", "restated"))

    # With thresholds of hours, the tests meet batches that went stale long ago.
    lab.declare(feed_table(overlap="replace", table=tested))
    lab.sql("create schema reports")
    for name in survey.RELATIONS:
        lab.sql(f"create view reports.{name} as select * from analytics.{name}")


def store(lab):
    with tarfile.open(HERE / "0.1.tar.xz", "w:xz") as archive:
        add_project(archive, lab, "", "--exclude-schema=types")
    exits = survey.verify_exits(lab)
    (HERE / "0.1-stored.json").write_text(json.dumps({"rows": survey.rows(lab), "verify": exits}, indent=1) + "\n")
    lines = survey.surface(lab, SETTINGS_SCHEMA)
    (HERE / "0.1-surface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    PROJECT.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        server = LocalPostgres(Path(folder))
        try:
            server.start(durable=False)
            server.create_database("lab")
            os.environ.update(server.environment("lab"))
            play(Lab(PROJECT))
            store(Lab(PROJECT))
        finally:
            server.destroy()
            shutil.rmtree(PROJECT)
