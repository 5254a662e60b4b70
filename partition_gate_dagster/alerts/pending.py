"""What each destination has yet to hear: the difference between the ledger's state and what it has been told."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from partition_gate_dagster.alerts.destinations import Destination, Owners, route
from partition_gate_dagster.evidence.records import role_to_act
from partition_gate_dagster.reporting.incidents import Incident


@dataclass(frozen=True)
class Told:
    destination: str
    batch_id: str | None
    # Empty once it has heard that the batch is resolved.
    decisions: list[str]
    waiver_ids: list[int]


@dataclass
class Pending:
    # Each lists only the ended waivers that are new to the destination.
    incidents: list[Incident] = field(default_factory=list)
    resolved: list[str | None] = field(default_factory=list)


def pending_alerts(
    unsettled: Mapping[str | None, Incident | None],
    told: Iterable[Told],
    owners: Owners,
    variables: Mapping[str, list[Destination]],
) -> dict[Destination, Pending]:
    known = {(entry.destination, entry.batch_id): entry for entry in told}
    pending: dict[Destination, Pending] = defaultdict(Pending)
    for incident in filter(None, unsettled.values()):
        actors = route(str(role_to_act(incident.decision, incident.reasons)), owners, variables)
        # A consumer gave the waiver, and has been reading the rows that it let out.
        signers = route("consumer", owners, variables) if incident.ended_waiver_ids else []
        for destination in dict.fromkeys([*actors, *signers]):
            heard = known.get((destination.name, incident.batch_id), Told(destination.name, incident.batch_id, [], []))
            ended = [waiver_id for waiver_id in incident.ended_waiver_ids if waiver_id not in heard.waiver_ids]
            if ended or (destination in actors and incident.decision not in heard.decisions):
                pending[destination].incidents.append(replace(incident, ended_waiver_ids=ended))
    by_name = {destination.name: destination for listed in variables.values() for destination in listed}
    for entry in known.values():
        if entry.decisions and entry.batch_id not in unsettled and entry.destination in by_name:
            pending[by_name[entry.destination]].resolved.append(entry.batch_id)
    return dict(pending)
