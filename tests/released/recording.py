"""What the capture scripts share. They run on a release's own code, with that release's `tests.support`."""

import re
import shutil
import subprocess
from pathlib import Path

import partition_gate_dagster

HERE = Path(__file__).parent
SETTINGS_SCHEMA = Path(partition_gate_dagster.__file__).parents[1] / "docs/reference/settings.schema.json"
# A fixed folder, because the ledger and the bundles record it.
PROJECT = Path("/tmp/my_project")


def expect(code, done):
    assert done.exit_code == code, done


def backdate(lab):
    """Move every time to the morning after its business date, and the restatement's to an hour later."""
    moment = "business_date + interval '25 hours' + interval '1 hour' * (batch_id = 'restated')::int"
    lab.sql(
        f"set timezone = 'UTC'; update source_events set loaded_at = {moment};"
        f"update delivery_completion set completed_at = {moment};"
        f"update expected_partitions set manifest_created_at = {moment}, delivery_deadline = {moment}"
    )


def add_project(archive, lab, folder="", *dump_options):
    """Add the project to the archive, with a dump of its database as `database.sql`."""
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", *dump_options], text=True)
    for scratch in ("target", "dbt_packages"):
        shutil.rmtree(lab.directory / scratch, ignore_errors=True)
    # Lines that begin with a backslash are for psql alone.
    lab.write("database.sql", re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump))
    for path in sorted(lab.directory.iterdir()):
        archive.add(path, Path(folder, path.name))
