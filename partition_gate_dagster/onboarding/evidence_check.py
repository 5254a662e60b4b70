"""Whether a feed's evidence can be written, and read back."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from partition_gate_dagster.evidence.store import EvidenceError, bundle_location, deposit, fetched
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project


def check_evidence_store(project: Project, feed: Feed) -> Check:
    """Store a small bundle and fetch it, in the way that a run and `verify` do."""
    from upath import UPath

    folder = bundle_location(project.directory, feed.settings.evidence, feed.name, "").rstrip("/")
    # A folder that `doctor` left behind might belong to another user than the gate's.
    parent = (
        folder if "://" in folder else next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    )
    probe = f"{parent}/.doctor-{uuid.uuid4().hex}"
    try:
        with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
            Path(scratch, "probe").write_text(probe)
            deposit(Path(scratch), probe)
        with fetched(probe) as copy:
            if [path.read_text() for path in copy.iterdir()] != [probe]:
                raise EvidenceError(f"{folder} does not give back what was written to it.")
    except EvidenceError as error:
        fix = f"Let this user write, list and read there, or set partition_gate.evidence in {feed.file}."
        return Check("evidence", "fail", str(error).replace(probe, f"{folder}/…"), fix)
    finally:
        # A store that keeps evidence safe may well forbid deleting.
        with suppress(Exception):
            (UPath(probe) / "probe").unlink()
            UPath(probe).rmdir()
    return Check("evidence", "ok", f"{folder} can be written and read.")
