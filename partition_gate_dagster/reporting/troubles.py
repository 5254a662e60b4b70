"""The incidents of several feeds, grouped by the tenants that they share, with the commands that resolve each group."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Decision, role_to_act
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.advice import Advice, Step, advise, who_must_act
from partition_gate_dagster.reporting.incidents import Incident
from partition_gate_dagster.text import counted

_MOST_FEEDS_NAMED = 3


@dataclass(frozen=True)
class Trouble:
    feed: RecordedFeed
    incident: Incident


class Action(NamedTuple):
    """What one owner must do in some feeds. Each step's arguments name the feeds."""

    headline: str
    steps: list[Step]


@dataclass(frozen=True)
class Group:
    # The tenants that have a finding in every one of the incidents. Empty for the incidents that share none.
    tenant_ids: list[str]
    troubles: list[Trouble]

    @property
    def feeds(self) -> dict[str, RecordedFeed]:
        return {trouble.feed.name: trouble.feed for trouble in self.troubles}

    @property
    def headline(self) -> str:
        where = f"{counted(len(self.troubles), 'batch')} in {counted(len(self.feeds), 'feed')}"
        if not self.tenant_ids:
            return f"{where} with no tenant in common" if len(self.troubles) > 1 else where
        reasons = sorted({reason for trouble in self.troubles for reason in trouble.incident.reasons})
        return f"{wording.tenants(self.tenant_ids)}: {where} ({', '.join(reasons)})"

    @property
    def actions(self) -> list[Action]:
        """Feeds that get the same advice share one action."""
        alike: dict[object, list[tuple[RecordedFeed, Advice]]] = defaultdict(list)
        for feed in self.feeds.values():
            for advice in advise([one.incident for one in self.troubles if one.feed.name == feed.name], feed):
                role = role_to_act(advice.decision, advice.reasons)
                alike[advice.decision, role, *(step.advice for step in advice.steps)].append((feed, advice))
        return [_action(advised) for advised in alike.values()]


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


def run_again(advice: str, feeds: Sequence[str]) -> Step:
    named = [word for feed in feeds for word in ("--feed", feed)]
    return Step(advice, ["run", *(named if len(feeds) <= _MOST_FEEDS_NAMED else ["--all"])])


def who_must_act_in(feeds: Sequence[RecordedFeed], decision: Decision, reasons: Sequence[str] = ()) -> str:
    owners = {role: sorted({name for feed in feeds for name in feed.owners[role]}) for role in feeds[0].owners}
    return who_must_act(decision, reasons, owners)


def _common_tenants(troubles: Sequence[Trouble]) -> list[str]:
    return sorted(set.intersection(*(set(trouble.incident.tenant_ids) for trouble in troubles)))


def _action(advised: Sequence[tuple[RecordedFeed, Advice]]) -> Action:
    """Only `run` takes several feeds, so any other command is given for the first."""
    feeds, (decision, reasons, steps) = [feed for feed, _ in advised], advised[0][1]
    names = [feed.name for feed in feeds]

    def for_all(step: Step) -> Step:
        if len(names) > 1 and step.arguments[0] == "run":
            return run_again(step.advice, names)
        likewise = " (likewise for each feed):" if len(names) > 1 else ":"
        return Step(step.advice.removesuffix(":") + likewise, [*step.arguments, "--feed", names[0]])

    headline = f"{decision} in {wording.feeds(names)}: {who_must_act_in(feeds, decision, reasons)} must act."
    return Action(headline, [for_all(step) for step in steps])
