"""The settings that histories are played under, and a few mixes of them in which every pair of values meets."""

from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import combinations, product
from random import Random

RETENTION_DAYS = 3650
# Of three rows, one is within this share and two are not.
SHARE = 0.34
CHOICES = {
    "publish": ("batch", "partition"),
    "overlap": ("refuse", "replace", "append"),
    "revisions": ("first", "latest", "manual"),
    "freshness_per": ("batch", "partition"),
    "on_stale": ("hold", "publish"),
    # `none` is `completions: null`. The others are values of `require_completion`.
    "completions": ("zero", "all", "none"),
    # Both of the last two are `counts: at_least`. Under `unknown` every minimum is 0, and no completion has a count.
    "counts": ("exact", "at_least", "unknown"),
    "tolerance": ("off", "on"),
    # The type of the column that is summed.
    "totals": ("off", "numeric", "real"),
    "landing_retention": ("off", "on"),
    # Under `later`, the second feed joins the delivery in the course of the history.
    "delivery": ("off", "on", "later"),
    "batch": ("column", "date"),
    "key_scope": ("batch", "feed"),
    "deleted": ("off", "on"),
    "max_removed": ("off", "on"),
    "min_volume": ("off", "on"),
    "fallback": ("off", "on"),
}


@dataclass(frozen=True)
class Settings:
    publish: str = "batch"
    overlap: str = "refuse"
    revisions: str = "first"
    freshness_per: str = "batch"
    on_stale: str = "hold"
    completions: str = "zero"
    counts: str = "exact"
    tolerance: str = "off"
    totals: str = "off"
    landing_retention: str = "off"
    delivery: str = "off"
    batch: str = "column"
    key_scope: str = "batch"
    deleted: str = "off"
    max_removed: str = "off"
    min_volume: str = "off"
    fallback: str = "off"
    # This belongs to the published model and is no rule of the feed, so it is not mixed with the others.
    partition_by: str = "off"
    # Nor is this. With `on`, Dagster's sensor is the first to see each event, before the schedule.
    sensor: str = "off"

    def __str__(self):
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return " ".join(f"{name}={getattr(self, name)}" for name in changed)

    @property
    def feeds(self):
        """The feeds under the gate now."""
        return ("source_events", "items") if self.delivery == "on" else ("source_events",)

    @property
    def completions_have_counts(self):
        return self.completions != "none" and self.counts != "unknown"

    def switched(self, name):
        """Return these settings with the next value of one."""
        values = CHOICES[name]
        return replace(self, **{name: values[(values.index(getattr(self, name)) + 1) % len(values)]})

    def block(self):
        """Return the `partition_gate` block, which leaves out what is at its default."""
        share = f"{SHARE:.0%}"
        optional = {
            "require_completion": self.completions == "all" and "all",
            "counts": self.counts != "exact" and "at_least",
            "tolerance": self.tolerance == "on" and share,
            "totals": self.totals != "off" and {"amount_total": "amount"},
            "landing_retention": self.landing_retention == "on" and f"{RETENTION_DAYS}d",
            "delivery": self.delivery != "off" and "sales",
            "key_scope": self.key_scope == "feed" and "feed",
            "deleted": self.deleted == "on" and "is_deleted",
            "max_removed": self.max_removed == "on" and share,
            "min_volume": self.min_volume == "on" and "60%",
            "fallback": self.fallback == "on" and "3d",
        }
        block = {name: getattr(self, name) for name in ("publish", "overlap", "revisions", "freshness_per", "on_stale")}
        block |= {name: value for name, value in optional.items() if value}
        block |= {"batch": None} if self.batch == "date" else {}
        return block | ({"completions": None} if self.completions == "none" else {})


def values_of(settings):
    return [(name, getattr(settings, name)) for name in CHOICES]


def all_pairs():
    values = [[(name, value) for value in choices] for name, choices in CHOICES.items()]
    return {pair for one, other in combinations(values, 2) for pair in product(one, other)}


@cache
def mixes():
    """Return mixes, the defaults first, until each value of each setting has met each value of every other."""
    random, unmet, chosen = Random(1), all_pairs(), []

    def gain(settings):
        return len(unmet.intersection(combinations(values_of(settings), 2)))

    mix = Settings()
    while unmet:
        if gain(mix):
            chosen.append(mix)
            unmet -= set(combinations(values_of(mix), 2))
        mix = Settings(**{name: random.choice(values) for name, values in CHOICES.items()})
        for name in [*CHOICES] * 3:
            mix = max([mix, *(replace(mix, **{name: value}) for value in CHOICES[name])], key=gain)
    return chosen
