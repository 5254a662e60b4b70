"""Recovery: have exactly the failing partitions loaded, and judge their batches again."""

import importlib
import re
import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError, suggest
from partition_gate_dagster.evidence.records import Decision, Report
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.request import Progress, Request
from partition_gate_dagster.gate.runner import run_gate, run_in_session
from partition_gate_dagster.gate.session import feed_session, open_session
from partition_gate_dagster.ledger.gaps import Gap, gaps_of
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted

Wanted = Callable[[Gap], bool]

_LONGEST_ERROR = 1000
# What follows each one's first group is masked.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^/\s:]*:)\S+(?=@)",
        r"(://[^\s?]*\?)\S+",
        r"\b((?:bearer|basic) )\S+",
        r"""((?:passw|pwd|secret|token|signature|credential|api.?key)\w*['"]?\s*[=:]\s*)(?:'[^']*'|"[^"]*"|\S+)""",
    )
]


class LoaderError(GateError):
    """The feed's loader raised. Its partitions were not judged again."""


class LoaderImportError(UsageError):
    """The feed's loader cannot be imported."""


# These stop a recovery, but the feed can still be judged.
LOADER_ERRORS = (LoaderError, LoaderImportError)


def open_gaps(project: Project, feed: Feed, wanted: Wanted) -> list[Gap]:
    project.require_gated(feed)
    with connect(project) as db:
        gaps = gaps_of(db, feed.name, feed.settings.as_json())
    return [gap for gap in gaps if gap.batch_id is not None and wanted(gap)]


def among(batches: Collection[str], tenants: Collection[str] = ()) -> Wanted:
    """Want the gaps of these batches and tenants, or of all. One that is still arriving needs its batch named."""
    return lambda gap: (
        (gap.batch_id in batches if batches else not _is_arriving(gap)) and (not tenants or gap.tenant_id in tenants)
    )


def _is_arriving(gap: Gap) -> bool:
    """A manual run holds a partition before its deadline, but a loader must not overwrite a delivery in progress."""
    half_delivered = 0 < (gap.observed_row_count or 0) < (gap.expected_row_count or 0)
    return gap.state == "waiting" or (half_delivered and not gap.overdue)


def require_judged(project: Project, feed: Feed, batch_ids: Collection[str]) -> None:
    """Refuse a batch that the ledger does not know, which would otherwise look as if it had nothing to recover."""
    project.require_gated(feed)
    with connect(project) as db:
        judged = db.column(
            "select distinct batch_id from {{ ledger }}.judgement where feed = {{ feed }} and batch_id is not null",
            feed=feed.name,
        )
    if unknown := sorted(set(batch_ids) - set(judged)):
        raise UsageError(
            f"Feed `{feed.name}` has no judged batch `{unknown[0]}`. If the batch is new, run the gate on it first. "
            f"{suggest(unknown[0], judged)}".strip()
        )


def recover(project: Project, feed: Feed, wanted: Wanted, progress: Progress) -> Report:
    """Recover the wanted gaps, all in one gate run."""
    if feed.settings.loader is None:
        progress(f"Feed {feed.name} has no `loader`, so a recovery only judges its failing batches again")
    request = _request(project, feed, wanted)
    if request is None:
        progress("Nothing to recover: no chosen partition is both failing and due")
        return Report(gate_run_id=None, audit_only=False, batches=[], left_out={})
    load_failing(project, feed, wanted, progress)
    return run_gate(project, feed, request, progress)


def _request(project: Project, feed: Feed, wanted: Wanted) -> Request | None:
    """Ask for the batches of the wanted gaps, in such a way that their other partitions go on waiting."""
    gaps = open_gaps(project, feed, lambda _: True)
    batch_ids = {str(gap.batch_id) for gap in gaps if wanted(gap)}
    others_wait = any(gap.state == "waiting" and gap.batch_id in batch_ids and not wanted(gap) for gap in gaps)
    return Request(batch_ids=tuple(sorted(batch_ids)), automatic=others_wait) if batch_ids else None


def load_failing(project: Project, feed: Feed, wanted: Wanted, progress: Progress) -> None:
    """Call the feed's loader, if it has one, for the wanted partitions that fail now."""
    if feed.settings.loader is None:
        return
    if not open_gaps(project, feed, wanted):
        return
    loader = _import_loader(project, feed, feed.settings.loader)
    # A lock of its own, because a loader may itself call the gate. A second recovery then finds the rows there.
    waiting = partial(progress, f"Waiting for another recovery of {feed.name}")
    with connect(project) as db, advisory_lock(db, f"recovery {feed.name}", waiting):
        if gaps := _still_failing(project, feed, wanted, progress):
            _load(project, feed, loader, gaps, progress)


def _still_failing(project: Project, feed: Feed, wanted: Wanted, progress: Progress) -> list[Gap]:
    """The ledger may be behind, and a tenant that has delivered since must not be loaded twice."""
    request = _request(project, feed, wanted)
    if request is None:
        return []
    with open_session(project, [feed], progress) as session:
        audit = run_in_session(session, replace(request, audit_only=True))
    # An audit does not change the ledger's status of a published batch, so read the audit's own findings too.
    failing = {
        (batch.batch_id, finding.tenant_id, finding.business_date): finding
        for batch in audit.batches
        if batch.final_decision in (Decision.RECOVER, Decision.HOLD)
        for finding in batch.open_findings
    }
    naming = {batch_id for batch_id, tenant, _ in failing if tenant is not None}
    gaps = []
    for gap in open_gaps(project, feed, wanted):
        if own := failing.get((gap.batch_id, gap.tenant_id, str(gap.business_date))):
            gaps.append(
                replace(gap, expected_row_count=own.expected_row_count, observed_row_count=own.observed_row_count)
            )
        elif (gap.batch_id, None, None) in failing and gap.batch_id not in naming:
            gaps.append(gap)
    return [gap for gap in gaps if gap.loadable and wanted(gap)]


def _load(project: Project, feed: Feed, loader: Any, gaps: list[Gap], progress: Progress) -> None:
    progress(f"Loading {counted(len(gaps), 'partition')} with {feed.settings.loader}")
    try:
        # Stdout is the report's.
        with redirect_stdout(sys.stderr):
            loader(list(gaps))
    except (Exception, SystemExit) as error:
        said = _without_passwords(f"{type(error).__name__}: {error}", project)[:_LONGEST_ERROR]
        with feed_session(project, feed) as db:
            db.execute(
                "operations/record_load_failure.sql", feed=feed.name, error=said, partitions=[*map(asdict, gaps)]
            )
        raise LoaderError(
            f"The loader {feed.settings.loader} failed, leaving {counted(len(gaps), 'partition')} held. {said}"
        ) from None


def batches_of(project: Project, feed: Feed, partitions: Collection[Partition]) -> tuple[str, ...]:
    """Find the batches that declare these partitions, or, for one that nobody declares, that have rows in it."""
    with open_session(project, [feed]) as session:
        db, inputs = session.db, session.feeds[0].inputs
        build_control_models(project, feed, db)
        days = [partition.business_date for partition in partitions]
        span = {"tenants": {partition.tenant_id for partition in partitions}, "first": min(days), "last": max(days)}
        with inputs.reading():
            rows = db.rows("operations/batches_of_partitions.sql", source=inputs.declared(), **span)
            if set(partitions) - {Partition(row["tenant_id"], row["business_date"]) for row in rows}:
                rows += db.rows("operations/batches_of_partitions.sql", source=inputs.landed(), **span)
    return tuple(sorted({row["batch_id"] for row in rows if (row["tenant_id"], row["business_date"]) in partitions}))


def _import_loader(project: Project, feed: Feed, reference: str) -> Any:
    module, _, function = reference.partition(":")
    if str(project.directory) not in sys.path:
        sys.path.append(str(project.directory))
    try:
        return getattr(importlib.import_module(module), function)
    except Exception as error:
        said = _without_passwords(f"{type(error).__name__}: {error}", project)
        raise LoaderImportError(
            f"{feed.file}, feed `{feed.name}`, partition_gate.loader: cannot import {reference}. {said}"
        ) from None


def _without_passwords(text: str, project: Project) -> str:
    """A loader's error often quotes its connection string, and goes on to the ledger and to Dagster."""
    text = text[: 10 * _LONGEST_ERROR]
    for secret in _SECRETS:
        text = secret.sub(r"\1***", text)
    for password in project.profile.secrets:
        text = text.replace(password, "***")
    return text.replace("\0", "").encode(errors="replace").decode()
