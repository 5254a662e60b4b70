"""The words of an alert. It is plain text, and short however many batches and tenants it is about."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from partition_gate_dagster.alerts.topics import Ended, Held, Resolved, Stopped, TakenBack
from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.project.settings import MODEL_NAME
from partition_gate_dagster.reporting import faults, wording
from partition_gate_dagster.reporting.advice import advise, who_must_act
from partition_gate_dagster.reporting.incidents import Incident, OpenFinding, open_findings
from partition_gate_dagster.reporting.troubles import Action, Trouble, by_shared_tenant, run_again
from partition_gate_dagster.text import counted, printable

_MOST_LINES = 10
_MOST_ACTIONS = 3
_LONGEST_LINE = 600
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


def about(db: Database, topics: Sequence[Any]) -> Message:
    """Write one message about topics of one kind."""
    match topics:
        case [Held(feed, incidents)]:
            return _about_incidents(db, feed, incidents)
        case [Held(), *_]:
            return _about_several_feeds(db, topics)
        case [Resolved(), *_]:
            return _about_resolutions(topics)
        case [TakenBack(), *_]:
            return _about_take_backs(topics)
        case [Stopped(), *_]:
            return _about_faults(db, topics)
    return _about_ended_faults(topics)


def about_unrecorded(target: str, errors: Sequence[str]) -> Message:
    limits = [
        f"This could not be recorded in the ledger of target `{target}`, so `partition-gate status` will not show it.",
        "It is told at most once an hour while it lasts, and no message will say that it has ended.",
    ]
    return _message("failure", "The gate cannot use its database", [list(dict.fromkeys(errors)), limits])


def _about_incidents(db: Database, feed: RecordedFeed, incidents: Sequence[Incident]) -> Message:
    batch_ids = [incident.batch_id for incident in incidents]
    waivers = db.rows("alerts/waivers.sql", waiver_ids=[n for incident in incidents for n in incident.ended_waiver_ids])
    measured = [incident.batch_id for incident in incidents if incident.decision is not Decision.UNKNOWN]
    findings, total = open_findings(db, feed, batch_ids=measured, most=_MOST_LINES, alarming=True)
    problems = list(dict.fromkeys(problem for incident in incidents for problem in incident.problems))
    reasons = sorted({reason for incident in incidents for reason in incident.reasons})
    owners = feed.owners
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


def _about_several_feeds(db: Database, held: Sequence[Held]) -> Message:
    groups = by_shared_tenant(Trouble(one.feed, incident) for one in held for incident in one.incidents)
    troubles = [trouble for group in groups for trouble in group.troubles]
    incidents = [trouble.incident for trouble in troubles]
    waivers = db.rows("alerts/waivers.sql", waiver_ids=[n for incident in incidents for n in incident.ended_waiver_ids])
    reasons = sorted({reason for incident in incidents for reason in incident.reasons})
    actions = [_action(db, action) for group in groups for action in group.actions]
    paragraphs: list[_List | list[str]] = [
        _List([_ended(waiver) for waiver in waivers], "waiver"),
        _List([f"{group.headline}: {', '.join(group.feeds)}" for group in groups if group.tenant_ids], "tenant"),
        _List([f"• {one.feed.name}, {wording.brief(one.incident)}" for one in troubles], "batch"),
        _List([f"{wording.explained(reason)}." for reason in reasons], "reason"),
        _List(list(dict.fromkeys(problem for incident in incidents for problem in incident.problems)), "cause"),
        *actions[:_MOST_ACTIONS],
        [f"The whole picture: {_command(db, None, 'status', '--failing')}"],
    ]
    state = "are held" if any(one.decision is not Decision.UNKNOWN for one in incidents) else "could not be judged"
    return _message("failure", f"{len(held):,} feeds: {len(incidents):,} batches {state}", paragraphs)


def _action(db: Database, action: Action) -> list[str]:
    return [action.headline, *(f"{step.advice} {_command(db, None, *step.arguments)}" for step in action.steps)]


def _about_resolutions(resolved: Sequence[Resolved]) -> Message:
    batch_ids = [batch_id for one in resolved for batch_id in one.batches]
    lines = [
        (f"{one.feed.name}: " if len(resolved) > 1 else "") + f"{wording.named(batch_id)} {_resolution(row, one.feed)}."
        for one in resolved
        for batch_id, row in one.batches.items()
    ]
    subject = f"{_feeds([one.feed.name for one in resolved])}: {_named(batch_ids)}"
    return _message("success", f"{subject} {'is' if len(lines) == 1 else 'are'} resolved", [_List(lines, "batch")])


def _about_take_backs(take_backs: Sequence[TakenBack]) -> Message:
    """All are of one kind."""
    taken = [one.taken for one in take_backs]
    feeds = list(dict.fromkeys(one.feed.name for one in take_backs))
    batch = _named(list(dict.fromkeys(one.batch_id for one in taken)))
    table = ", ".join(dict.fromkeys(str(one.feed.published_relation) for one in take_backs))
    erased = len({one.tenant_ids[0] for one in taken if one.kind == "erasure"})
    title, effect = {
        "withdrawal": (f"rows of {batch} are withdrawn", f"They are gone from {table}. Rebuild what was made of them."),
        "lifting": (f"a withdrawal from {batch} is lifted", f"The next run may publish them to {table} again."),
        "erasure": (
            "a tenant is erased" if erased == 1 else f"{erased:,} tenants are erased",
            f"The rows are gone from {table}. Remove them from what was made of it.",
        ),
    }[taken[0].kind]
    lines = [(f"{one.feed.name}: " if len(feeds) > 1 else "") + wording.taken_back(one.taken) for one in take_backs]
    kind: _Kind = "info" if taken[0].kind == "lifting" else "warning"
    return _message(kind, f"{_feeds(feeds)}: {title}", [_List(lines, "record"), [effect]])


def _about_faults(db: Database, stopped: Sequence[Stopped]) -> Message:
    feeds = [one.feed for one in stopped]
    feeds_of = faults.by_cause((one.feed.name, one.fault.error) for one in stopped)
    only, since = feeds[0] if len(feeds) == 1 else None, min(one.fault.since for one in stopped)
    step = run_again(faults.AFTER_A_FAULT.advice, [feed.name for feed in feeds])
    paragraphs: list[_List | list[str]] = [
        _List([error if only else f"• {wording.feeds(names)}: {error}" for error, names in feeds_of.items()], "cause"),
        [f"This began at {since:%Y-%m-%d %H:%M} UTC. Published rows stay, and no new ones go out."],
        _action(db, Action(f"To act: {faults.who_must_mend(feeds)}.", [step])),
    ]
    subject = f"{_feeds([only.name])}: the feed" if only else counted(len(stopped), "feed")
    return _message("failure", f"{subject} cannot be judged", paragraphs)


def _about_ended_faults(ended: Sequence[Ended]) -> Message:
    lines = [f"{one.feed} {'is no longer in the project' if one.removed else 'is judged again'}." for one in ended]
    feeds = _feeds(list(dict.fromkeys(one.feed for one in ended)))
    return _message("success", f"{feeds}: the fault is resolved", [_List(lines, "feed")])


def trial(feed: str, roles: Sequence[str]) -> Message:
    return Message("info", f"{feed}: a test alert", f"Alerts for the {' and the '.join(roles)} will arrive here.")


def _feeds(names: Sequence[str]) -> str:
    # A feed may be broken because its name is not valid.
    return names[0] if len(names) == 1 and MODEL_NAME.fullmatch(names[0]) else counted(len(names), "feed")


def _named(batch_ids: Sequence[str | None]) -> str:
    match batch_ids:
        case [None]:
            return "the feed"
        case [str(batch_id)] if _PLAIN.fullmatch(batch_id):
            return f"batch {batch_id}"
    return counted(len(batch_ids), "batch")


def _finding(finding: OpenFinding) -> str:
    due = finding.delivery_deadline and f"due {wording.moment(finding.delivery_deadline)}"
    return f"• {wording.finding_line(finding, wording.detail(finding), due)}"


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


def _command(db: Database, feed: RecordedFeed | None, *arguments: str) -> str:
    target = [] if db.profile.target == "default" else ["--target", db.profile.target]
    return shlex.join(["partition-gate", *arguments, *(["--feed", feed.name] if feed else []), *target])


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
