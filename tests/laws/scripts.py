"""Which histories are played: all of them for `make test-laws`, and a fixed sample for CI."""

from dataclasses import replace
from itertools import combinations_with_replacement, cycle, islice, product
from random import Random

from tests.laws.events import OPENINGS, OWN, RESTORES, SHARED, WAIT, WRONG, History, can_follow, parse
from tests.laws.settings import Settings, mixes, values_of
from tests.laws.stage import MOST_HISTORIES, Script

# The settings under which published rows can leave in the most ways.
SMALL_FEED = Settings(publish="partition", overlap="replace", counts="unknown")
# On the small feed, every sequence of up to three of these is played.
LIFE_OF_A_BATCH = (
    *("deliver", "correct", "late_row", "lose_row", "drop_tenant", "restate", "purge_rows", "purge_manifest"),
    *("authorize", "waive", "revoke", "withdraw", "undo", "erase"),
)
LIFE_OF_A_FEED = (*RESTORES, "prune")
_MAIN_OPENINGS = ("whole", "late", "adopted")
_ORDERS_OF_OPENINGS = (_MAIN_OPENINGS, _MAIN_OPENINGS, _MAIN_OPENINGS[1:] + _MAIN_OPENINGS[:1], _MAIN_OPENINGS[::-1])
_PARTITIONED = Settings(overlap="replace", partition_by="year")
_WALKS = 60
_EVENTS_IN_A_SAMPLE = 210


def every_sequence():
    """One script for each sequence of shared events. A history's own events go before, between and after them."""
    for shared in (one for length in range(4) for one in product(LIFE_OF_A_FEED, repeat=length)):
        own, histories = 3 - len(shared), []
        openings = ("whole", "unsaved") if set(shared) & set(RESTORES) else ("whole",)
        for opening, length in product(openings, range(own + 1)):
            for gaps in combinations_with_replacement(range(len(shared) + 1), length):
                for events in product(LIFE_OF_A_BATCH, repeat=length):
                    history = History(opening, _laid_out(shared, own, list(zip(gaps, events, strict=True))))
                    if _can_be_played(SMALL_FEED, history):
                        histories.append(history)
        yield from _scripts("-".join(["sequences", *shared]), SMALL_FEED, histories)


def _laid_out(shared, room, placed):
    """Give each gap between shared events the same number of places. Events come first, so that none waits."""
    timeline = []
    for gap, after in enumerate([*shared, None]):
        events = [event for place, event in placed if place == gap]
        timeline += [*events, *[WAIT] * (room - len(events)), *[after] * bool(after)]
    return tuple(timeline)


def every_mix():
    """Histories of up to two events, shared out among the mixes of settings."""
    played = {mix: [] for mix in mixes()}
    for mix, history in (*_single_events(), *_pairs_of_events()):
        ages = [False, True] if mix.landing_retention == "on" else [False]
        events = (*[WAIT] * (2 - len(history.events)), *history.events, *["join"] * (mix.delivery == "later"))
        played[mix] += [History(history.opening, events, old) for old in ages]
    for number, (mix, histories) in enumerate(played.items()):
        yield from _scripts(f"mix{number}", mix, histories)


def _single_events():
    """Each opening, and each event after a main opening, meets every pair of setting values."""
    turns = cycle(sorted(OPENINGS.keys() - {*_MAIN_OPENINGS, "unsaved", "unjudged", "large_amounts", "noisy_totals"}))
    for mix in mixes():
        histories = [History(opening) for opening in OPENINGS if opening not in ("unsaved", "unjudged")]
        histories += [History("unjudged", (event,)) for event in (*WRONG, "restate", "empty_tenant")]
        histories.append(History("unjudged", ("lose_item", "restate")))
        for events in [*((event,) for event in OWN), ("waive", "revoke"), ("withdraw", "undo")]:
            histories += [History(opening, events) for opening in (*_MAIN_OPENINGS, next(turns))]
        next(turns)
        yield from ((mix, history) for history in histories if _can_be_played(mix, history))


def _pairs_of_events():
    """Each two events are played. Two from the life of a batch are played until they have met every value."""
    random, values = Random(1), {mix: set(values_of(mix)) for mix in mixes()}
    for events in product(OWN, repeat=2):
        unmet, untried = set().union(*values.values()), random.sample(list(values), len(values))
        while untried and unmet:
            mix = max(untried, key=lambda mix: len(unmet & values[mix]))
            untried.remove(mix)
            tried = (History(opening, events) for opening in random.choice(_ORDERS_OF_OPENINGS))
            if unmet & values[mix] and (history := next((one for one in tried if _can_be_played(mix, one)), None)):
                unmet = unmet - values[mix] if set(events) <= set(LIFE_OF_A_BATCH) else set()
                yield mix, history


def walks():
    """Longer histories, drawn at random, with a restore and two more shared events. Each of those has its turn."""
    turns = cycle(Random(1).sample(SHARED, len(SHARED)))
    for number, (mix, restore) in enumerate(zip([*mixes(), _PARTITIONED], cycle(RESTORES))):
        random, shared = Random(number), [restore, *["join"] * (mix.delivery == "later")]
        shared += islice((event for event in turns if _suits(mix, event)), 3 - len(shared))
        timeline = [None, *random.sample([*shared, None, None], 5), None]
        yield from _scripts(f"walks{number}", mix, [_walk(mix, timeline, random) for _ in range(_WALKS)])


def _suits(mix, event):
    # Batches that repeat each other's keys cannot be made to stand side by side.
    return event != "join" and not (event == "switch_overlap" and mix.key_scope == "feed")


def _walk(mix, timeline, random):
    openings = ["whole", "unsaved", "unsaved", "late", "adopted", "stale", "awaited"]
    history = History(random.choice(openings), (), random.random() < 0.4)
    for shared in timeline:
        event = shared or random.choice([*OWN, *LIFE_OF_A_BATCH, "withdraw", "undo", "waive", *[WAIT] * 6])
        history = history._replace(events=(*history.events, event if can_follow(mix, history, event) else WAIT))
    return history


def _can_be_played(settings, history):
    if history.opening == "few_items" and settings.delivery == "off":
        return False
    events = history.events
    return all(can_follow(settings, history._replace(events=events[:n]), event) for n, event in enumerate(events))


def _scripts(name, settings, histories):
    histories = list(dict.fromkeys(histories))
    parts = -(-len(histories) // MOST_HISTORIES)
    for part in range(parts):
        yield Script(f"{name}.{part + 1}" if parts > 1 else name, settings, tuple(histories[part::parts]))


def everything():
    """In every other script the sensor is the first to see each event. In the rest the schedule is."""
    scripts = [*every_mix(), *walks(), *every_sequence()]
    turns = zip(scripts, cycle(("on", "off")))
    return [replace(script, settings=replace(script.settings, sensor=sensor)) for script, sensor in turns]


def sample():
    """Some histories of a few scripts. Between them, their settings have every value."""
    random, scripts = Random(1), everything()
    unmet, chosen = {value for mix in mixes() for value in values_of(mix)}, []
    while unmet or len(chosen) < 6:
        family = ("mix", "walks")[len(chosen) % 2]
        untried = [
            one for one in scripts if one.name.startswith(family) and one.settings not in (c.settings for c in chosen)
        ]
        chosen.append(max(untried, key=lambda script: len(unmet.intersection(values_of(script.settings)))))
        unmet -= set(values_of(chosen[-1].settings))
    chosen += [one for one in scripts if one.name in ("sequences.1", *(f"sequences-{name}.1" for name in RESTORES))]
    return [_some_of(script, random) for script in chosen]


def _some_of(script, random):
    """A long history costs more than a short one."""
    number = _EVENTS_IN_A_SAMPLE // len(script.histories[0].events)
    drawn = random.sample(script.histories, number)
    return Script(f"sample-{script.name}", script.settings, tuple(drawn))


def alone(text):
    settings, history = parse(text)
    return Script(text, settings, (history,), narrated=True)
