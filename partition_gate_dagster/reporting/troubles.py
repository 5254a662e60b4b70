"""The incidents of several feeds, each with its next command, gathered by the tenants that they share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.advice import Step, advise
from partition_gate_dagster.reporting.incidents import Incident
from partition_gate_dagster.reporting.wording import tenants
from partition_gate_dagster.text import counted


@dataclass(frozen=True)
class Trouble:
    feed: RecordedFeed
    incident: Incident

    @property
    def next_step(self) -> Step:
        [advice] = advise([self.incident], self.feed)
        return advice.steps[0]


@dataclass(frozen=True)
class Group:
    # The tenants that have a finding in every one of the incidents. Empty for the incidents that share none.
    tenant_ids: list[str]
    troubles: list[Trouble]

    @property
    def feeds(self) -> list[str]:
        return list(dict.fromkeys(trouble.feed.name for trouble in self.troubles))

    @property
    def headline(self) -> str:
        where = f"{counted(len(self.troubles), 'batch')} in {counted(len(self.feeds), 'feed')}"
        reasons = sorted({reason for trouble in self.troubles for reason in trouble.incident.reasons})
        whose = f"{tenants(self.tenant_ids)}: " if self.tenant_ids else ""
        return whose + where + (f" ({', '.join(reasons)})" if reasons and self.tenant_ids else "")


def by_shared_tenant(troubles: Iterable[Trouble]) -> list[Group]:
    """Put each incident in one group: that of its tenant with the most incidents. The largest group comes first."""
    ordered = sorted(troubles, key=lambda trouble: list(Decision).index(trouble.incident.decision))
    places: dict[str, set[int]] = defaultdict(set)
    for place, trouble in enumerate(ordered):
        for tenant in trouble.incident.tenant_ids:
            places[tenant].add(place)
    groups, left = [], set(range(len(ordered)))
    for tenant in sorted(places, key=lambda tenant: (-len(places[tenant]), tenant)):
        if len(shared := places[tenant] & left) > 1:
            members = [ordered[place] for place in sorted(shared)]
            groups.append(Group(_common_tenants(members), members))
            left -= shared
    return groups + ([Group([], [ordered[place] for place in sorted(left)])] if left else [])


def _common_tenants(troubles: Sequence[Trouble]) -> list[str]:
    return sorted(set.intersection(*(set(trouble.incident.tenant_ids) for trouble in troubles)))
