"""Plays short histories with release 0.2, and stores what each leaves behind. README.md says how to run it."""

import json
import os
import shutil
import tarfile
import tempfile
import time
from pathlib import Path

import survey
from recording import HERE, PROJECT, SETTINGS_SCHEMA, add_project, backdate, expect

from partition_gate_dagster.demo.local_postgres import LocalPostgres
from tests.support.lab import LANDING_SQL, SIGNED, Lab, feed_table

FOR_EVER = ("--expires", "2099-01-01T00:00:00Z")


def patient(name="source_events", **settings):
    """Return a feed for which data of 2024 is fresh."""
    table = feed_table(name, **settings)
    table["config"]["freshness"] = {"error_after": {"count": 36500, "period": "day"}}
    return table


def adopt(lab):
    lab.land("adopted", {"tenant_a": 2, "tenant_b": 1}, "2024-03-01")
    lab.sql("delete from delivery_completion where batch_id = 'adopted'")
    backdate(lab)
    expect(0, lab.cli("adopt", "--to", "2024-03-01", *SIGNED))


def rulings(lab):
    """A batch in each state, an erased tenant, and a pruned run."""
    lab.sql("create type landing.channel as enum ('web', 'shop'); alter table source_events add channel channel")
    lab.declare(patient(overlap="replace"))
    adopt(lab)
    lab.deliver("held", day="2024-03-02", but=["tenant_c"])
    lab.deliver("waived", day="2024-03-03", but=["tenant_b"])
    lab.deliver("superseded", day="2024-03-04")
    lab.deliver("published", {"tenant_a": 2, "tenant_b": 1, "erased": 2}, "2024-03-05")
    lab.deliver("withdrawn", {"tenant_a": 2, "tenant_b": 1}, "2024-03-06")
    lab.sql("update source_events set channel = 'web' where batch_id <> 'adopted'")
    backdate(lab)
    expect(0, lab.cli("run", "--batch", "published", "--audit-only"))
    expect(20, lab.cli("run"))
    expect(0, lab.cli("waive", "--batch", "waived", *FOR_EVER, *SIGNED))
    lab.deliver("restated", {"tenant_a": 3, "tenant_b": 0}, "2024-03-04")
    backdate(lab)
    expect(0, lab.cli("run", "--batch", "waived", "--batch", "restated"))
    expect(0, lab.cli("withdraw", "--batch", "withdrawn", "--tenant", "tenant_a", *SIGNED))
    expect(0, lab.cli("erase", "--tenant", "erased", *SIGNED))
    expect(20, lab.cli("run"))
    time.sleep(2)
    assert lab.cli("prune", "--older-than", "1s", "--json").json["gate_run_ids"]


def delivery(lab):
    """Two feeds with a control total: one batch is published in both, and one is held because its items are short."""
    settings = {"delivery": "sales", "totals": {"amount_total": "amount"}}
    lab.deliver("published", {"tenant_a": 2, "tenant_b": 2}, "2024-03-01")
    lab.deliver("held", {"tenant_a": 2, "tenant_b": 2}, "2024-03-02")
    lab.sql("alter table expected_partitions add amount_total numeric default 30")
    backdate(lab)
    lab.sql("create table items as select * from source_events where record_id <> 'held/tenant_b/2'")
    lab.declare(patient(**settings), patient("items", **settings, publish_as="published_items"))
    expect(20, lab.cli("run", "--all"))


def wrong_states(lab):
    """Three faults of the release, which the first run after an upgrade must correct."""
    lab.declare(patient(landing_retention="30d"))
    # An adopted batch is called PUBLISH, though nothing verified it.
    adopt(lab)
    expect(0, lab.cli("run", "--batch", "adopted"))
    # A tenant that never came is called PUBLISH, though its waiver was revoked.
    lab.deliver("revoked", {"tenant_a": 2, "tenant_c": 2}, "2024-03-02", but=["tenant_c"])
    lab.deliver("erased", {"erased": 2}, "2024-03-03")
    backdate(lab)
    expect(0, lab.cli("waive", "--batch", "revoked", *FOR_EVER, *SIGNED))
    expect(0, lab.cli("run"))
    expect(0, lab.cli("waive", "--revoke", "1", *SIGNED))
    expect(0, lab.cli("run", "--batch", "revoked"))
    # A batch stays refused for good, though its only tenant was erased.
    expect(0, lab.cli("erase", "--tenant", "erased", *SIGNED))
    expect(20, lab.cli("run", "--batch", "erased"))


def red_delivery(lab):
    """A fault of the release: a batch is refused for good, because the only tenant of its items was erased."""
    lab.deliver("erased", {"tenant_a": 2, "erased": 2}, "2024-03-01")
    backdate(lab)
    lab.sql(
        "create table items as select * from source_events where tenant_id = 'erased';"
        "create table items_manifest as select * from expected_partitions where tenant_id = 'erased'"
    )
    items = patient(
        "items", delivery="sales", publish_as="published_items", manifest="items_manifest", completions=None
    )
    lab.declare(patient(delivery="sales"), items, {"name": "items_manifest"})
    expect(0, lab.cli("run", "--all"))
    expect(0, lab.cli("erase", "--feed", "items", "--tenant", "erased", *SIGNED))
    expect(20, lab.cli("run", "--all"))


def capture(history, archive):
    lab = Lab(PROJECT)
    lab.sql(LANDING_SQL)
    history(lab)
    add_project(archive, lab, history.__name__)
    stored = {"rows": survey.rows(lab), "verify": survey.verify_exits(lab)}
    if history is rulings:
        lines = survey.surface(lab, SETTINGS_SCHEMA) - set((HERE / "0.1-surface.txt").read_text().splitlines())
        (HERE / "0.2-surface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
    lab.write("stored.json", json.dumps(stored, indent=1) + "\n")
    archive.add(PROJECT / "stored.json", f"{history.__name__}/stored.json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tarfile.open(HERE / "0.2.tar.xz", "w:xz") as archive:
        server = LocalPostgres(Path(folder))
        try:
            server.start(durable=False)
            for history in (wrong_states, red_delivery, delivery, rulings):
                server.create_database(history.__name__)
                os.environ.update(server.environment(history.__name__))
                PROJECT.mkdir()
                try:
                    capture(history, archive)
                finally:
                    shutil.rmtree(PROJECT)
        finally:
            server.destroy()
