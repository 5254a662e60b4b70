"""What each destination has yet to hear: the difference between the ledger's state and what it has been told."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta

from partition_gate_dagster.alerts.destinations import Destination, Owners, by_name, route
from partition_gate_dagster.reporting.incidents import Incident
from partition_gate_dagster.reporting.take_backs import TakeBack


@dataclass(frozen=True)
class Told:
    destination: str
    batch_id: str | None
    # Empty once it has heard that the batch is resolved.
    decisions: list[str]
    waiver_ids: list[int]
    # The time since it last heard of the batch.
    age: timedelta = timedelta()


@dataclass
class Pending:
    # Each lists only the ended waivers that are new to the destination.
    incidents: list[Incident] = field(default_factory=list)
    # The incidents that it knows of and must still act on, and the longest that one has gone unmentioned.
    still_open: list[Incident] = field(default_factory=list)
    silent_for: timedelta = timedelta()
    resolved: list[str | None] = field(default_factory=list)
    take_backs: list[TakeBack] = field(default_factory=list)


def pending_alerts(
    in_question: Mapping[str | None, Incident | None],
    told: Iterable[Told],
    take_backs: Iterable[TakeBack],
    take_backs_told: Collection[tuple[str, str, int]],
    owners: Owners,
    variables: Mapping[str, list[Destination]],
) -> dict[Destination, Pending]:
    known = {(entry.destination, entry.batch_id): entry for entry in told}
    pending: dict[Destination, Pending] = defaultdict(Pending)
    for incident in filter(None, in_question.values()):
        actors = route(incident.must_act, owners, variables)
        # A consumer gave the waiver, and has been reading the rows that it let out.
        signers = route("consumer", owners, variables) if incident.ended_waiver_ids else []
        for destination in dict.fromkeys([*actors, *signers]):
            heard = known.get((destination.name, incident.batch_id), Told(destination.name, incident.batch_id, [], []))
            ended = [waiver_id for waiver_id in incident.ended_waiver_ids if waiver_id not in heard.waiver_ids]
            unheard, news = pending[destination], replace(incident, ended_waiver_ids=ended)
            if ended or (destination in actors and incident.decision not in heard.decisions):
                unheard.incidents.append(news)
            elif destination in actors:
                unheard.still_open.append(news)
                unheard.silent_for = max(unheard.silent_for, heard.age)
    destinations = by_name(variables)
    for entry in known.values():
        if entry.decisions and entry.batch_id not in in_question and entry.destination in destinations:
            pending[destinations[entry.destination]].resolved.append(entry.batch_id)
    for taken in take_backs:
        for destination in route("consumer", owners, variables):
            if (destination.name, taken.kind, taken.take_back_id) not in take_backs_told:
                pending[destination].take_backs.append(taken)
    return dict(pending)
