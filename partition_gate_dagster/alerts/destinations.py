"""Where each owner is reached. The URLs are secrets, so they come from the environment and go no further."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

VARIABLE = "PARTITION_GATE_ALERTS"
REMINDERS_VARIABLE = "PARTITION_GATE_REMINDERS"

Owners = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Destination:
    # The variable that holds the URL, and after the first URL its position: what the ledger and the logs call it.
    name: str
    url: str = field(repr=False)


def configured() -> dict[str, list[Destination]]:
    """Return the destinations of each variable. A URL that is given twice is one destination."""
    known: dict[str, Destination] = {}
    variables = sorted(name for name in os.environ if name == VARIABLE or name.startswith(f"{VARIABLE}_"))
    return {
        variable: [
            known.setdefault(url, Destination(variable if position == 1 else f"{variable}#{position}", url))
            for position, url in enumerate(urls, start=1)
        ]
        for variable in variables
        if (urls := os.environ[variable].split())
    }


def by_name(variables: Mapping[str, list[Destination]]) -> dict[str, Destination]:
    return {destination.name: destination for listed in variables.values() for destination in listed}


def reminders_are_on() -> bool:
    return os.environ.get(REMINDERS_VARIABLE, "").lower() != "off"


def variable_of(owner: str) -> str:
    unaccented = unicodedata.normalize("NFKD", owner).encode("ascii", "ignore").decode()
    return f"{VARIABLE}_{'_'.join(re.findall('[A-Z0-9]+', unaccented.upper()))}"


def route(role: str, owners: Owners, variables: Mapping[str, list[Destination]]) -> list[Destination]:
    """Choose the role's owners by name, or else the role; failing both, the operator, and then the common variable."""
    choices = [owners.get(role, ()), [role], owners.get("operator", ()), ["operator"]]
    for names in choices:
        if found := [destination for name in names for destination in variables.get(variable_of(name), ())]:
            return list(dict.fromkeys(found))
    return list(dict.fromkeys(variables.get(VARIABLE, ())))
