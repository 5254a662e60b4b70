"""The names of all that can happen, and which sequences of them are worth playing."""

from functools import cache
from typing import NamedTuple

from tests.laws.producer import Producer
from tests.laws.settings import Settings

# How a history begins, and the producer's method for it. `adopted` is followed by `adopt`. `unsaved` comes after the
# first backup, and the others before it. `unjudged` comes with its first event, so the gate never sees it whole.
OPENINGS = {
    "whole": "whole",
    "unsaved": "whole",
    "unjudged": "whole",
    "late": "late",
    "awaited": "awaited",
    "stale": "stale",
    "undeclared": "undeclared",
    "adopted": "undeclared",
    "few_items": "few_items",
    "large_amounts": "large_amounts",
    "noisy_totals": "noisy_totals",
}
# Each is a method of the producer.
RIGHT = (
    *("deliver", "correct", "correct_first", "revise", "retract_row", "drop_tenant", "empty_tenant", "close_tenant"),
    *("restate", "next_day", "move_row", "purge_rows", "purge_manifest"),
)
WRONG = (
    *("late_row", "lose_row", "lose_item", "half_load", "repeat_key", "stray_tenant", "blank_line"),
    *("restate_tied", "restate_crossed"),
)
# Someone edits the published table.
BY_HAND = ("delete_by_hand", "insert_by_hand")
RULINGS = ("authorize", "waive", "revoke", "withdraw", "withdraw_batch", "undo", "erase", "erase_stray")
# These happen to one history, and the gate runs after each. It runs after `wait` too.
OWN = (*RIGHT, *WRONG, *BY_HAND, *RULINGS)
WAIT = "wait"

RESTORES = ("restore_table", "restore_ledger")
SWITCHES = tuple(
    f"switch_{name}"
    for name in (
        *("landing_retention", "overlap", "publish", "revisions", "tolerance"),
        *("max_removed", "on_stale", "freshness_per"),
    )
)
# These happen to the whole feed. The next event comes before the gate has run again.
SHARED = (*RESTORES, "back_up", "prune", "audit", "adopt", "join", "outage", "add_column", "widen_column", *SWITCHES)

_PRODUCED = {*RIGHT, *WRONG}
_ONLY_AFTER = {"revoke": {"waive"}, "undo": {"withdraw", "withdraw_batch"}, "erase_stray": {"stray_tenant"}}
_ONLY_ONCE = ("erase", "erase_stray", "insert_by_hand")
_LEAVE_NOTHING_TO_WAIVE = {"authorize", "erase", "insert_by_hand", "deliver", "correct", "prune", WAIT}


class History(NamedTuple):
    opening: str
    events: tuple[str, ...] = ()
    # Its dates are older than `landing_retention`.
    old: bool = False

    def __str__(self):
        return " ".join(["old"] * self.old + [self.opening, *self.without_waits().events])

    def without_waits(self):
        """Keep a `wait` only where it gives the gate a run between a shared event and the next one."""
        events = self.events
        kept = [e for n, e in enumerate(events) if e != WAIT or (n and events[n - 1] in SHARED)]
        return self._replace(events=tuple(kept[:-1] if kept[-1:] == [WAIT] else kept))


def parse(text):
    """Read what a failure prints, such as `counts=at_least old whole withdraw late_row`."""
    settings = Settings(**dict(word.split("=") for word in text.split() if "=" in word))
    opening, *events = [word for word in text.split() if "=" not in word and word != "old"]
    if unknown := {opening}.difference(OPENINGS) | set(events).difference(OWN, SHARED, [WAIT]):
        raise ValueError(f"There is no such opening or event: {', '.join(sorted(unknown))}")
    return settings, History(opening, tuple(events), "old" in text.split())


def can_follow(settings, history, event):
    """Say whether the event would do anything at the end of this history."""
    earlier = history.events
    if event in _ONLY_ONCE and event in earlier:
        return False
    if history.opening == "unjudged" and not earlier and event not in _PRODUCED:
        return False
    if event == "insert_by_hand" and settings.partition_by != "off":
        # The table has no child for a row that lacks the gate's date.
        return False
    if event in _ONLY_AFTER:
        return bool(_ONLY_AFTER[event].intersection(earlier))
    if event == "waive":
        return history.opening not in ("whole", "unsaved") or not _LEAVE_NOTHING_TO_WAIVE.issuperset(earlier)
    if event not in _PRODUCED:
        return True
    return _changes_what_landed(settings, OPENINGS[history.opening], *filter(_PRODUCED.__contains__, earlier), event)


@cache
def _changes_what_landed(settings, *events):
    producer, event = Producer(settings), events[-1]
    for name in events[:-1]:
        getattr(producer, name)()
    before = producer.snapshot()
    getattr(producer, event)()
    return producer.snapshot() != before
