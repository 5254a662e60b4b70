"""Who must act on a refusal, and what to type. The terminal, the report and the alerts all say it this way."""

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
    return steps


def reasons_for(decision: Decision, incidents: Sequence[Incident]) -> set[str]:
    return {reason for incident in incidents if incident.decision is decision for reason in incident.reasons}


def steps_by_decision(incidents: Sequence[Incident], feed: RecordedFeed) -> dict[Decision, list[Step]]:
    """Advise once on each kind of incident, the worst kind first."""
    kinds = {decision: [incident for incident in incidents if incident.decision is decision] for decision in Decision}
    steps = {
        decision: next_steps(decision, of[0].reasons, of[0].batch_id, of[0].manifest_revision, several=len(of) > 1)
        for decision, of in kinds.items()
        if of
    }
    if feed.settings.get("loader") and (recovering := steps.get(Decision.RECOVER)):
        recovering.append(Step("Or have the feed's loader fetch it:", ["recover", *recovering[-1].arguments[1:]]))
    return steps
