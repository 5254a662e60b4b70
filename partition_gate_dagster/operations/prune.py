"""`prune`: deletes the detail and the bundles of old runs on which nothing rests. No decision differs after it."""

from dataclasses import dataclass
from datetime import timedelta

from partition_gate_dagster.evidence import store
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.gate.session import feed_session
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project


@dataclass(frozen=True)
class Pruned:
    feed: str
    dry_run: bool
    gate_run_ids: list[str]
    # Old enough, but a standing publication, authorization, waiver or judgement rests on them.
    runs_kept: int


def prune(
    project: Project, feed: Feed, older_than: timedelta, *, dry_run: bool = False, progress: Progress = silent
) -> Pruned:
    with feed_session(project, feed, progress) as db:
        old = db.rows("operations/old_runs.sql", feed=feed.name, older_than=older_than)
        gate_run_ids = [run["gate_run_id"] for run in old if not run["is_needed"]]
        if gate_run_ids and not dry_run:
            with db.transaction():
                db.execute(
                    "operations/prune_runs.sql", feed=feed.name, older_than=older_than, gate_run_ids=gate_run_ids
                )
        # The record comes first, so that no bundle is ever missing without one.
        for pruning in () if dry_run else db.rows("operations/unfinished_prunings.sql", feed=feed.name):
            for gate_run_id in pruning["gate_run_ids"]:
                # Only in this project's own store: a copied ledger must not delete the original's evidence.
                store.discard(store.bundle_location(project.directory, feed.settings.evidence, feed.name, gate_run_id))
            db.execute("insert into {{ ledger }}.finished_pruning values ({{ id }})", id=pruning["pruning_id"])
    return Pruned(feed.name, dry_run, gate_run_ids, len(old) - len(gate_run_ids))
