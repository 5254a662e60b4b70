"""The words of an alert. It is plain text, and short however many batches and tenants it is about."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.advice import advise, who_must_act
from partition_gate_dagster.reporting.incidents import Incident, OpenFinding, open_findings
from partition_gate_dagster.reporting.take_backs import TakeBack
from partition_gate_dagster.text import counted, printable

_MOST_LINES = 10
_LONGEST_LINE = 400
# A title is not escaped by every service, so only a plain batch id goes into one.
_PLAIN = re.compile(r"[A-Za-z0-9_.:-]{1,40}")
_Kind = Literal["failure", "warning", "success", "info"]


@dataclass(frozen=True)
class Message:
    kind: _Kind
    title: str
    body: str
    # The same with ever fewer lines in each list, for a service that takes only short messages.
    shorter: tuple[str, ...] = ()

    def body_within(self, characters: int) -> str:
        """Return the fullest body that fits, or else the shortest."""
        bodies = [self.body, *self.shorter]
        return next((body for body in bodies if len(body) <= characters), bodies[-1])


@dataclass(frozen=True)
class _List:
    """A paragraph of which only the first lines may be shown."""

    lines: list[str]
    noun: str
    total: int | None = None

    def first(self, most: int) -> list[str]:
        rest = (self.total or len(self.lines)) - most
        return self.lines[:most] + ([f"and {counted(rest, f'more {self.noun}')}"] if rest > 0 else [])


def about_incidents(db: Database, feed: RecordedFeed, incidents: Sequence[Incident]) -> Message:
    batch_ids = [incident.batch_id for incident in incidents]
    waivers = db.rows("alerts/waivers", waiver_ids=[n for incident in incidents for n in incident.ended_waiver_ids])
    measured = [incident.batch_id for incident in incidents if incident.decision is not Decision.UNKNOWN]
    findings, total = open_findings(db, feed, batch_ids=measured, most=_MOST_LINES, alarming=True)
    problems = list(dict.fromkeys(problem for incident in incidents for problem in incident.problems))
    reasons = sorted({reason for incident in incidents for reason in incident.reasons})
    owners = feed.settings["owners"]
    paragraphs: list[_List | list[str]] = [
        _List([_ended(waiver) for waiver in waivers], "waiver"),
        _List([wording.headline(incident) for incident in incidents], "batch"),
        _List([_finding(finding) for finding in findings], "finding", total),
        _List([f"{wording.explained(reason)}." for reason in reasons], "reason"),
        _List(problems, "cause"),
        *(
            [
                f"To act on {advice.decision}: {who_must_act(advice.decision, advice.reasons, owners)}.",
                *(f"{step.advice} {_command(db, feed, *step.arguments)}" for step in advice.steps),
            ]
            for advice in advise(incidents, feed)
        ),
        [
            f"The whole picture: {_command(db, feed, 'status')}",
            *([f"Evidence: {incidents[0].evidence}"] if len(incidents) == 1 and incidents[0].evidence else []),
        ],
    ]
    if all(incident.ended_waiver_ids for incident in incidents):
        ended = "a waiver has" if len(waivers) == 1 else f"{len(waivers):,} waivers have"
        return _message("warning", f"{feed.name}: {ended} ended for {_named(batch_ids)}", paragraphs)
    if batch_ids == [None] and measured:
        return _message("failure", f"{feed.name}: a manifest is missing", paragraphs)
    state = f"{'is' if len(incidents) == 1 else 'are'} held" if measured else "could not be judged"
    return _message("failure", f"{feed.name}: {_named(batch_ids)} {state}", paragraphs)


def about_resolutions(db: Database, feed: RecordedFeed, batch_ids: Sequence[str | None]) -> Message:
    judged = {row["batch_id"]: row for row in db.rows("alerts/resolutions", feed=feed.name, batch_ids=batch_ids)}
    lines = [f"{wording.named(batch_id)} {_resolution(judged.get(batch_id), feed)}." for batch_id in batch_ids]
    title = f"{feed.name}: {_named(batch_ids)} {'is' if len(batch_ids) == 1 else 'are'} resolved"
    return _message("success", title, [_List(lines, "batch")])


def about_take_back(feed: RecordedFeed, taken: TakeBack) -> Message:
    batch, table = _named([taken.batch_id]), feed.published_relation
    title, effect = {
        "withdrawal": (f"rows of {batch} are withdrawn", f"They are gone from {table}. Rebuild what was made of them."),
        "lifting": (f"a withdrawal from {batch} is lifted", f"The next run may publish them to {table} again."),
        "erasure": ("a tenant is erased", f"Its rows are gone from {table}. Remove them from what was made of it."),
    }[taken.kind]
    kind: _Kind = "info" if taken.kind == "lifting" else "warning"
    return _message(kind, f"{feed.name}: {title}", [[wording.taken_back(taken)], [effect]])


def trial(feed: str, roles: Sequence[str]) -> Message:
    return Message("info", f"{feed}: a test alert", f"Alerts for the {' and the '.join(roles)} will arrive here.")


def _named(batch_ids: Sequence[str | None]) -> str:
    match batch_ids:
        case [None]:
            return "the feed"
        case [str(batch_id)] if _PLAIN.fullmatch(batch_id):
            return f"batch {batch_id}"
    return counted(len(batch_ids), "batch")


def _finding(finding: OpenFinding) -> str:
    due = finding.delivery_deadline and f"due {wording.moment(finding.delivery_deadline)}"
    return f"• {wording.finding_line(finding, finding.detail, due)}"


def _ended(waiver: Row) -> str:
    how = f"was revoked by {waiver['revoked_by']}" if waiver["state"] == "revoked" else "expired"
    return (
        f"Waiver {waiver['waiver_id']} by {waiver['waived_by']} ({waiver['reason'][:100]}) {how} at "
        f"{waiver['ends_at']:%Y-%m-%d %H:%M} UTC. Its findings are open again; published rows stay."
    )


def _resolution(batch: Row | None, feed: RecordedFeed) -> str:
    if batch is None:
        return "has no open finding any more"
    if not Decision(batch["final_decision"]).lets_out:
        return "is superseded: a newer batch has published what it lacked"
    how = (
        f"is published to {feed.published_relation}"
        if batch["published"]
        else "passes, though that run published nothing"
    )
    if batch["final_decision"] == Decision.ADOPT:
        how += ", adopted and not verified"
    if batch["waiver_ids"]:
        how += f", with findings accepted by waiver {', '.join(map(str, batch['waiver_ids']))}"
    return how


def _command(db: Database, feed: RecordedFeed, *arguments: str) -> str:
    target = [] if db.profile.target == "default" else ["--target", db.profile.target]
    return shlex.join(["partition-gate", *arguments, "--feed", feed.name, *target])


def _message(kind: _Kind, title: str, paragraphs: Sequence[_List | list[str]]) -> Message:
    body, *shorter = (
        _body(lines.first(most) if isinstance(lines, _List) else lines for lines in paragraphs)
        for most in range(_MOST_LINES, 0, -1)
    )
    return Message(kind, title, body, tuple(shorter))


def _body(paragraphs: Iterable[list[str]]) -> str:
    text = "\n\n".join("\n".join(map(_line, lines)) for lines in paragraphs if lines)
    # Some chat services read `@everyone` as a mention even in plain text.
    return re.sub(r"(?<!\w)@(?=\w)", "@\N{ZERO WIDTH SPACE}", text)


def _line(text: str) -> str:
    line = printable(text)
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
