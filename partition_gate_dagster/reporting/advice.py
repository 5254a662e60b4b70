"""Who must act on a refusal, and what to type. The terminal, the report and the alerts all say it this way."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Decision, role_to_act
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.incidents import Incident

_SIGNED = ("--by", "NAME", "--reason", "TEXT")
_SETTLED_BY_AUTHORIZING = {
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
    decision: Decision, reasons: Collection[str], batch_id: str | None, revision: str | None, *, several: bool = False
) -> list[Step]:
    """Advise on one batch. With `several`, it is the first of those with this decision."""
    batch = ["--batch", batch_id] if batch_id is not None else []
    again = ["run"] if several else ["run", *batch]
    if decision is Decision.RECOVER and set(reasons) == {"DELIVERY_INCOMPLETE"}:
        return [Step("Have the other table of its delivery mended, then:", again)]
    if decision is Decision.RECOVER and set(reasons) == {"WITHDRAWN"}:
        undo = ["withdraw", "--undo", *batch, *_SIGNED]
        return [Step("Have the rows corrected; or let them out as they are:", undo), Step("Then:", again)]
    if decision is Decision.RECOVER:
        return [
            Step("List what to ask for:", ["missing", *again[1:]]),
            Step("Have it delivered or corrected, then:", again),
        ]
    if decision is Decision.HOLD and set(reasons) == {"STALE"}:
        waive = ["waive", *batch, *_SIGNED, "--expires", "24h"]
        return [Step("Have it loaded again; or accept it as it is:", waive), Step("Then:", again)]
    if decision is Decision.HOLD:
        return [Step("Have what is missing delivered, or its load times corrected, then:", again)]
    if decision is Decision.UNKNOWN:
        return [Step("Remove the cause above, then:", again)]
    steps = [Step("Have the manifest supplied or corrected, then:", again)]
    if _SETTLED_BY_AUTHORIZING.intersection(reasons):
        authorize = ["authorize", *batch, "--revision", revision or "REVISION", *_SIGNED]
        steps.append(Step("If the manifest is right as it stands, first:", authorize))
    elif {"MANIFEST_MISSING", "UNEXPECTED_PARTITION"} <= set(reasons):
        steps.append(Step("If it is history from before the gate, instead:", ["adopt", "--to", "DATE", *_SIGNED]))
    return steps


def advise(incidents: Sequence[Incident], feed: RecordedFeed) -> list[Advice]:
    """Advise once for each decision and owner who must act on it, the worst decision first."""
    kinds = defaultdict(list)
    for incident in sorted(incidents, key=lambda incident: list(Decision).index(incident.decision)):
        kinds[incident.decision, incident.must_act].append(incident)
    advice = []
    for first, *others in kinds.values():
        steps = next_steps(first.decision, first.reasons, first.batch_id, first.manifest_revision, several=bool(others))
        if feed.settings.get("loader") and first.decision is Decision.RECOVER:
            steps.append(Step("Or have the feed's loader fetch it:", ["recover", *steps[-1].arguments[1:]]))
        advice.append(Advice(first.decision, first.reasons, steps))
    return advice
