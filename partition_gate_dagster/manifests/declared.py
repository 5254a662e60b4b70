"""Sets completions beside what the manifest declares."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.manifests.completions import UNVERSIONED, Completion
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.postgres.inputs import inspect_controls


def with_declared_counts(
    db: Database, feed: Feed, completions: list[Completion], note: Callable[[str], None]
) -> list[Completion]:
    """Give each completion its manifest's count. One that no manifest declares waits until one does."""
    counts = _declared_counts(db, feed, completions)
    known = [replace(one, declared_row_count=counts[_key(one)]) for one in completions if _key(one) in counts]
    if left := len(completions) - len(known):
        note(f"Left out {counted(left, 'partition')} that no manifest declares under this --batch and --revision.")
    return known


def note_other_revisions(db: Database, feed: Feed, completions: list[Completion], note: Callable[[str], None]) -> None:
    """A completion may come before its manifest, so one for a revision that is not there is no error."""
    revisions: dict[str | None, set[str]] = {}
    # A producer's role need not be able to read the manifest.
    with suppress(GateError):
        for batch, revision, *_ in _declared_counts(db, feed, completions):
            revisions.setdefault(batch, set()).add(str(revision))
    for batch, revision in dict.fromkeys(_key(one)[:2] for one in completions):
        if revisions.get(batch, set()) - {UNVERSIONED} and revision not in revisions[batch]:
            note(
                f"This is for revision {revision}, and does not count for the manifest of batch {batch}, "
                f"which is {' or '.join(sorted(revisions[batch]))}. If it should, record it again with --revision."
            )


def _key(one: Completion) -> tuple[Any, ...]:
    return one.batch_id, one.manifest_revision or UNVERSIONED, one.tenant_id, one.business_date


def _declared_counts(db: Database, feed: Feed, completions: list[Completion]) -> dict[tuple[Any, ...], int]:
    declared = inspect_controls(db, feed).declared({str(one.batch_id) for one in completions})
    return {
        (row["batch_id"], row["manifest_revision"], row["tenant_id"], row["business_date"]): row["expected_row_count"]
        for row in db.rows("manifests/declared_counts", declared=declared)
    }
