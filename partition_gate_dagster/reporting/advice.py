"""Who must act on a refusal, and what to type. The terminal, the report and the alerts all say it this way."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Decision, role_to_act
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.incidents import Incident

_SIGNED = ("--by", "NAME", "--reason", "TEXT")
_DELIVER_OR_CALL_OFF = "Have it delivered; or, for a closed tenant or a holiday, correct the manifest or roster. Then:"
_ENDED_BY_AUTHORIZING = {
    "MULTIPLE_MANIFEST_REVISIONS",
    "MANIFEST_REVISION_MISMATCH",
    "MANIFEST_NOT_AUTHORIZED",
    "MANIFEST_ALTERED",
}


class Step(NamedTuple):
    advice: str
    # Of a `partition-gate` command.
    arguments: list[str]


class Advice(NamedTuple):
    decision: Decision
    reasons: list[str]
    steps: list[Step]


def who_must_act(decision: Decision, reasons: Collection[str], owners: Mapping[str, Sequence[str]]) -> str:
    role = str(role_to_act(decision, reasons))
    return f"the {role}" + (f" ({', '.join(owners[role])})" if owners.get(role) else "")


def next_steps(
    decision: Decision,
    reasons: Collection[str],
    batch_id: str | None,
    revision: str | None,
    others: Sequence[str | None] = (),
) -> list[Step]:
    """Advise on one batch. `others` are further batches with the same decision, for which the same owner must act."""
    batch = ["--batch", batch_id] if batch_id is not None else []
    again = ["run"] if others else ["run", *batch]
    if decision is Decision.UNKNOWN:
        return [Step("Remove the cause above, then:", again)]
    if decision is Decision.RECOVER:
        return _to_recover(set(reasons), batch, again)
    if decision is Decision.HOLD and set(reasons) == {"STALE"}:
        waive = ["waive", *batch, *_SIGNED, "--expires", "24h"]
        return [Step("Have it loaded again; or accept it as it is:", waive), Step("Then:", again)]
    if decision is Decision.HOLD and "MISSING_DELIVERY" in reasons:
        return [Step(_DELIVER_OR_CALL_OFF, again)]
    if decision is Decision.HOLD:
        return [Step("Have what is missing delivered, or its load times corrected, then:", again)]
    if "ROSTER_CHANGED" in reasons:
        days = _as_dates([batch_id, *others]) if others else None
        authorize = ["authorize", *(days or batch), *_SIGNED]
        return [Step("If the edit to the roster is meant, accept it:", authorize), Step("Then:", ["run"])]
    steps = [Step("Have the manifest supplied or corrected, then:", again)]
    if {"MANIFEST_MISSING", "MANIFEST_ALTERED"} <= set(reasons) and "UNEXPECTED_PARTITION" not in reasons:
        steps.append(Step("If the batch was called off, cancel it instead:", ["authorize", *batch, *_SIGNED]))
    elif "MANIFEST_MISSING" in reasons and "UNEXPECTED_PARTITION" in reasons and "MANIFEST_ALTERED" not in reasons:
        steps.append(Step("If it is history from before the gate, instead:", ["adopt", "--to", "DATE", *_SIGNED]))
    elif "MANIFEST_MISSING" in reasons and "UNEXPECTED_PARTITION" not in reasons and batch:
        advice = "If this table has nothing to send for the batch, cancel it instead:"
        steps.append(Step(advice, ["authorize", *batch, *_SIGNED]))
    elif "MANIFEST_MISSING" not in reasons and _ENDED_BY_AUTHORIZING.intersection(reasons):
        authorize = ["authorize", *batch, "--revision", revision or "REVISION", *_SIGNED]
        steps.append(Step("If the manifest is right as it stands, first:", authorize))
    return steps


def _to_recover(reasons: set[str], batch: list[str], again: list[str]) -> list[Step]:
    own = reasons - {"DELIVERY_INCOMPLETE"}
    if not own:
        return [Step("Deal with what the finding says of the other table of its delivery, then:", again)]
    undo = ["withdraw", "--undo", *batch, *_SIGNED]
    if own == {"WITHDRAWN"}:
        advice = "Have the rows corrected, in every table of the delivery if there is one; or let them out as they are:"
        return [Step(advice, undo), Step("Then:", again)]
    steps = [Step("List what to ask for:", ["missing", *again[1:]])]
    if "WITHDRAWN" in own:
        steps.append(Step("If the withdrawn rows are right after all, let them out:", undo))
    partition = [*batch, "--tenant", "TENANT", *_SIGNED]
    if "LOW_VOLUME" in own:
        advice = "If the tenant really is that small now, one waiver also lowers its usual size for later days:"
        steps.append(Step(advice, ["waive", *partition, "--expires", "3650d"]))
    if "ROWS_REMOVED" in own:
        advice = "If the rows were meant to go, take the old ones back, and the next run publishes what is left:"
        steps.append(Step(advice, ["withdraw", *partition]))
    last = "Have it delivered or corrected, then:" if len(steps) == 1 else "Or have it delivered or corrected. Then:"
    if own == {"MISSING_DELIVERY"}:
        last = _DELIVER_OR_CALL_OFF
    if own == {"UNEXPECTED_PARTITION"}:
        last = "If the tenant is new, add it to the manifest or roster; otherwise have the rows corrected. Then:"
    return [*steps, Step(last, again)]


def _as_dates(batch_ids: Sequence[str | None]) -> list[str] | None:
    """Give the range of batches that are named by their dates, as a roster's are."""
    try:
        dates = sorted(date.fromisoformat(str(batch_id)).isoformat() for batch_id in batch_ids)
    except ValueError:
        return None
    return ["--from", dates[0], "--to", dates[-1]]


def advise(incidents: Sequence[Incident], feed: RecordedFeed) -> list[Advice]:
    """Advise once for each decision and owner who must act on it, the worst decision first."""
    kinds = defaultdict(list)
    for incident in sorted(incidents, key=lambda incident: list(Decision).index(incident.decision)):
        kinds[incident.decision, incident.must_act].append(incident)
    advice = []
    for first, *others in kinds.values():
        other_ids = [other.batch_id for other in others]
        steps = next_steps(first.decision, first.reasons, first.batch_id, first.manifest_revision, other_ids)
        if feed.settings.get("loader") and first.decision is Decision.RECOVER:
            steps.append(Step("Or have the feed's loader fetch it:", ["recover", *steps[-1].arguments[1:]]))
        advice.append(Advice(first.decision, first.reasons, steps))
    return advice
