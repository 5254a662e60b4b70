"""Where a partition stands: examples by name, and what must hold over every combination of facts."""

from itertools import product
from typing import get_args, get_type_hints

import pytest

from partition_gate_dagster.gate.standing import Facts, Standing, standing_of

PUBLISHED = Facts(state="published", has_published_rows=True, has_landed_rows=True)
ROWS_GONE = PUBLISHED._replace(has_landed_rows=False, shortfall="unexplained", emptied="batch")
LEFT_OUT = ROWS_GONE._replace(declared=False, authorized=False, emptied="no")
ADOPTED = PUBLISHED._replace(state="adopted", declared=False, authorized=False, manifest="adopted")
NEVER_CAME = Facts(state="waived")
WITHDRAWN = Facts(state="withdrawn", has_landed_rows=True)

EXAMPLES = {
    "a first delivery": (Facts(has_landed_rows=True), "judge"),
    "one that never came, however old": (Facts(retention="past"), "judge"),
    "one that another batch has restated": (Facts(superseded=True), "superseded"),
    "a published one": (PUBLISHED, "judge"),
    "a published one past retention": (PUBLISHED._replace(retention="past"), "settled"),
    "rows for one that went out empty": (PUBLISHED._replace(has_published_rows=False, retention="past"), "judge"),
    "a batch whose rows were purged": (ROWS_GONE, "settled"),
    "a batch whose manifest was purged": (PUBLISHED._replace(declared=False, manifest="gone"), "settled"),
    "a batch that is half purged": (ROWS_GONE._replace(emptied="date"), "judge"),
    "rows that vanish within retention": (ROWS_GONE._replace(retention="within"), "judge"),
    "the same, with their manifest": (ROWS_GONE._replace(retention="within", declared=False, manifest="gone"), "judge"),
    "rows that have all moved away": (ROWS_GONE._replace(shortfall="accounted for"), "judge"),
    "a new revision of a purged batch": (ROWS_GONE._replace(revision="new"), "judge"),
    "left out of a new revision": (LEFT_OUT._replace(revision="new"), "dropped"),
    "edited out and authorized": (LEFT_OUT._replace(revision="edited"), "dropped"),
    "purged with its date and authorized": (LEFT_OUT._replace(revision="edited", emptied="date"), "settled"),
    "edited out and not authorized": (LEFT_OUT._replace(authorized=True), "judge"),
    "adopted history": (ADOPTED, "adopted"),
    "a new tenant in adopted history": (ADOPTED._replace(state="unpublished", has_published_rows=False), "adopted"),
    "a tenant gone from adopted history": (LEFT_OUT._replace(state="adopted", manifest="adopted"), "adopted"),
    "adopted history past retention": (ADOPTED._replace(retention="past"), "settled"),
    "a waived tenant": (NEVER_CAME, "judge"),
    "a waived tenant past retention": (NEVER_CAME._replace(retention="past"), "unverified"),
    "whose rows then come": (NEVER_CAME._replace(retention="past", has_landed_rows=True), "judge"),
    "which is no longer declared": (NEVER_CAME._replace(declared=False, authorized=False), "dropped"),
    "a withdrawal past retention": (WITHDRAWN._replace(retention="past"), "judge"),
    "a withdrawal whose manifest was purged": (WITHDRAWN._replace(declared=False, manifest="gone"), "unverified"),
    "which is then lifted": (WITHDRAWN._replace(state="lifted", declared=False, manifest="gone"), "judge"),
}

_VALUES = [
    [False, True] if hint is bool else [value for part in get_args(hint) for value in get_args(part) or [part]]
    for hint in get_type_hints(Facts).values()
]


def is_possible(facts):
    return (
        not (facts.has_published_rows and facts.state in ("unpublished", "withdrawn", "lifted"))
        and (facts.shortfall == "none" or facts.has_published_rows)
        and (facts.shortfall != "none" or facts.has_landed_rows or not facts.has_published_rows)
        and not (facts.superseded and facts.state != "unpublished")
        and (facts.manifest == "present" or (not facts.declared and facts.revision == "same"))
        and not (facts.manifest == "adopted" and facts.authorized)
        and not (facts.has_landed_rows and facts.emptied != "no")
    )


EVERY = {facts: standing_of(facts) for facts in map(Facts._make, product(*_VALUES)) if is_possible(facts)}

# Each holds for every combination: name, and whether (facts, standing) keeps to it.
RULES = {
    "only what passed or was adopted is settled, apart from waived rows that nothing declares or has": lambda f, s: (
        s != "settled"
        or f.state in ("published", "adopted")
        or (f.state == "waived" and not (f.declared or f.authorized or f.has_landed_rows))
    ),
    "what never went out is judged, unless another batch stands for it": lambda f, s: (
        f.state != "unpublished"
        or s == ("superseded" if f.superseded else "adopted" if f.manifest == "adopted" else "judge")
    ),
    "nothing is dropped that is declared, authorized or landed, or with no manifest to drop it": lambda f, s: (
        s != "dropped" or (f.manifest == "present" and not (f.declared or f.authorized or f.has_landed_rows))
    ),
    "rows are dropped only for a changed revision or because they moved, and never past retention": lambda f, s: (
        s != "dropped"
        or not f.has_published_rows
        or (f.retention != "past" and (f.revision != "same" or f.shortfall == "accounted for"))
    ),
    "rows that passed stay once they are past retention": lambda f, s: (
        s == "settled" or not (f.state in ("published", "adopted") and f.has_published_rows and f.retention == "past")
    ),
    "declared rows that vanish within retention are judged": lambda f, s: (
        s == "judge" or not (f.retention == "within" and f.shortfall != "none" and f.declared)
    ),
    "a whole delivery is always judged unless its partition has passed": lambda f, s: (
        s == "judge"
        or not (
            f.state in ("waived", "withdrawn", "lifted") and f.declared and f.has_landed_rows and f.shortfall == "none"
        )
    ),
    "only an adoption lets rows follow with no manifest": lambda f, s: s != "adopted" or f.manifest == "adopted",
    "only a waiver or a withdrawal leaves findings to keep": lambda f, s: (
        s != "unverified" or f.state in ("waived", "withdrawn")
    ),
    "an audit differs only in judging what was purged": lambda f, s: (
        standing_of(f, audit=True) == s or (s == "settled" and f.retention != "past")
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_partition_has_one_standing(name):
    facts, standing = EXAMPLES[name]
    assert EVERY[facts] == standing


@pytest.mark.parametrize("name", RULES)
def test_every_combination_of_facts_keeps_to_the_rule(name):
    assert [facts for facts, standing in EVERY.items() if not RULES[name](facts, standing)][:3] == []


def test_every_standing_occurs():
    assert set(EVERY.values()) == set(get_args(Standing))
