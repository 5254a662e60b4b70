"""Records what keeps a feed from being judged. If the ledger cannot take it, the platform owner is told directly."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from partition_gate_dagster.alerts import messages
from partition_gate_dagster.alerts.delivery import attempt
from partition_gate_dagster.alerts.destinations import Owners, configured, route
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting.faults import FAULT_OWNER
from partition_gate_dagster.text import printable

_LONGEST_ERROR = 2000
_SECONDS_BETWEEN_UNRECORDED = 3600


def record_fault(project: Project, names: Sequence[str], error: Exception, progress: Progress = silent) -> list[str]:
    """Record that the error stopped these feeds and the rest of their deliveries, and return them all by name.

    It raises no GateError. `send_alerts` then tells of the fault, and the feed's next gate run ends it. If dbt
    cannot parse the project, only feeds that the ledger knows are recorded, and no names means all of them.
    Nothing is recorded in a target in which the feed is not gated.
    """
    text = described(error)
    owners = _owners_of_stopped(project, names)
    if owners == {}:
        return []
    try:
        with connect(project) as db, db.transaction():
            if owners is None:
                owners = dict.fromkeys(db.column("alerts/known_feeds.sql", project=project.name, names=list(names)))
            for feed, named in owners.items():
                db.execute("ledger/record_fault.sql", feed=feed, project=project.name, error=text, owners=named)
    except GateError as failure:
        named_owners = [named or {} for named in (owners or {}).values()] or [{}]
        _tell_unrecorded(project, named_owners, [text, described(failure)], progress)
        return []
    return list(owners)


def described(error: Exception) -> str:
    # Only the gate's own messages are known to quote no password and no row.
    if not isinstance(error, GateError):
        return f"The gate stopped with an unexpected {type(error).__name__}. The run's log has the traceback."
    return printable(" ".join(str(error).split()))[:_LONGEST_ERROR]


def _owners_of_stopped(project: Project, names: Sequence[str]) -> dict[str, Owners | None] | None:
    """Return None if the project cannot be parsed."""
    try:
        declared = project.declared
    except GateError:
        return None
    stopped = [declared[one] for name in names if name in declared for one in project.judged_with(name)]
    return {
        feed.name: feed.owners.model_dump() if feed.owners else None
        for feed in stopped
        if not feed.is_ungated_in(project.profile.target)
    }


def _tell_unrecorded(project: Project, owners: list[Owners], errors: list[str], progress: Progress) -> None:
    """With no ledger to remember the message, a file keeps every feed and sensor tick from sending it again."""
    variables = configured()
    for destination in dict.fromkeys(to for named in owners for to in route(FAULT_OWNER, named, variables)):
        subject = digest([str(project.directory), project.profile.address, destination.name])
        marker = Path(tempfile.gettempdir(), f"partition-gate-told-{subject}")
        if _claim(marker):
            made = attempt(destination, messages.about_unrecorded(project.profile.target, errors))
            progress(str(made))
            if made.error:
                with suppress(OSError):
                    marker.unlink()


def _claim(marker: Path) -> bool:
    """Of several processes, one gets it each hour. Where no file can be written, all do."""
    with suppress(OSError):
        if time.time() - marker.stat().st_mtime > _SECONDS_BETWEEN_UNRECORDED:
            marker.unlink()
    try:
        marker.touch(exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
