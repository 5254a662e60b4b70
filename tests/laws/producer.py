"""One history's producer: what it has sent, and what it does next, rightly or wrongly.

It has tenants `a` and `b`, and up to three batches: `first`, `restated` for the same day, and `next` for the day after.
A fourth, `resent`, only mends a day whose manifests disagree on which batch is the newer.
It sends each batch to two feeds, of which the gate may know only one. Events act on the latest batch.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

FEEDS = ("source_events", "items")
DAY_OF = {"first": 0, "restated": 0, "next": 1, "resent": 0}
STALE_AFTER = timedelta(hours=6)


class Row(NamedTuple):
    key: str
    amount: int
    loaded_at: datetime

    @property
    def is_stale(self):
        return now() - self.loaded_at > STALE_AFTER


class Line(NamedTuple):
    count: int | None
    total: int | None


class Manifest(NamedTuple):
    revision: int
    created_at: datetime
    lines: dict


class Completion(NamedTuple):
    revision: int
    count: int | None


@dataclass
class Sent:
    """One feed's part of one batch. Rows and completions are by tenant."""

    # What a right delivery of it holds.
    right_manifest: Manifest
    right_rows: dict
    # What is in the landing tables.
    manifest: Manifest | None = None
    rows: dict = field(default_factory=dict)
    completions: dict = field(default_factory=dict)
    marked_deleted: list = field(default_factory=list)


def now():
    return datetime.now(UTC)


def _reloaded(rows, age=timedelta()):
    return [row._replace(loaded_at=now() - age) for row in rows]


class Producer:
    def __init__(self, settings):
        self.settings = settings
        # A partition must be this large before `min_volume` has anything to say.
        self.size = 12 if settings.min_volume == "on" else 3
        self.batches = {}
        self.sums_in_floating_point = False

    @property
    def latest(self):
        return list(self.batches)[-1]

    def parts(self, batch=None):
        return list(self.batches[batch or self.latest].values())

    def snapshot(self):
        """Return a value that changes whenever the landing tables do."""
        return [
            (sent.manifest, {tenant: tuple(rows) for tenant, rows in sent.rows.items()}, dict(sent.completions))
            for batch in self.batches
            for sent in self.parts(batch)
        ]

    # Openings

    def whole(self, amount=5):
        self._begin("first", {tenant: self._rows(tenant, amount) for tenant in "ab"})

    def late(self):
        self.whole()
        for sent in self.parts():
            del sent.rows["b"]
            sent.completions.pop("b", None)

    def awaited(self):
        self.whole()
        for sent in self.parts():
            sent.rows, sent.completions = {}, {}

    def stale(self):
        self.whole()
        for sent in self.parts():
            sent.rows = {tenant: _reloaded(rows, STALE_AFTER * 1.2) for tenant, rows in sent.rows.items()}

    def undeclared(self):
        self.stale()
        self.purge_manifest()

    def few_items(self):
        self.whole()
        self._close(self.batches["first"]["items"], "b")

    def large_amounts(self):
        self.whole(1234567)

    def noisy_totals(self):
        self.whole()
        self.sums_in_floating_point = True

    # What goes right

    def deliver(self, batch=None):
        """Make the batch right. A row that is right already is not loaded again."""
        for sent in self.parts(batch):
            sent.manifest, sent.marked_deleted = sent.right_manifest, []
            landed = {(tenant, row[:2]): row for tenant, rows in sent.rows.items() for row in rows if not row.is_stale}
            sent.rows = {
                tenant: [landed.get((tenant, row[:2])) or row._replace(loaded_at=now()) for row in rows]
                for tenant, rows in sent.right_rows.items()
            }
            self._complete(sent)

    def correct(self, batch=None):
        """Move an amount from one row of `a` to another, which keeps the count and the total."""
        for sent in self.parts(batch):
            if len(sent.rows.get("a", ())) > 1:
                one, other, *rest = sent.rows["a"]
                changed = _reloaded([one._replace(amount=one.amount + 1), other._replace(amount=other.amount - 1)])
                sent.rows["a"], sent.right_rows["a"] = [*changed, *rest], [*changed, *sent.right_rows["a"][2:]]

    def correct_first(self):
        if self.latest != "first":
            self.correct("first")

    def revise(self):
        for sent in self.parts():
            if rows := sent.right_rows.get("b"):
                rows.append(Row(f"{self.latest}-r{sent.right_manifest.revision}", 0, now()))
        self.send_revision()

    def retract_row(self):
        """Delete a row of `b`, and state the new count: in a completion where that will do."""
        inexact = self.settings.counts != "exact" or self.settings.tolerance == "on"
        if len(self.parts()[0].right_rows.get("b", ())) == self.size:
            for sent in self.parts():
                sent.right_rows.get("b", [None]).pop()
            self.deliver() if inexact and self.settings.completions_have_counts else self.send_revision(exact=True)

    def drop_tenant(self):
        if "b" in self.parts()[0].right_rows:
            self.give_up(self.latest, {"b"})

    def empty_tenant(self):
        if self.parts()[0].right_rows.get("b") and self.settings.completions != "none":
            for sent in self.parts():
                sent.right_rows.get("b", []).clear()
            self.send_revision()

    def close_tenant(self):
        """Remove all trace of `b` with no new revision, as an edited roster or a purge of one tenant does."""
        for sent in self.parts():
            self._close(sent, "b")

    def restate(self):
        if self.settings.batch == "column" and self.latest == "first":
            suffix = "+" * (self.settings.overlap == "append")
            rows = {
                tenant: [Row(row.key + suffix, row.amount * 2, now()) for row in rows]
                for tenant, rows in self.parts()[0].right_rows.items()
            }
            self._begin("restated", rows)

    def next_day(self):
        if "next" not in self.batches:
            self._begin("next", {tenant: self._rows(f"next-{tenant}") for tenant in "ab"})

    def move_row(self):
        """Move a row from `b` of the first batch to the next day or, if there is none, to `a`."""
        tenant = "a" if self.latest == "first" else "b"
        pairs = list(zip(self.parts("first"), self.parts(), strict=True))
        movable = all(len(old.right_rows.get("b", ())) > 2 and new.right_rows.get(tenant) for old, new in pairs)
        if movable and "restated" not in self.batches:
            for old, new in pairs:
                new.right_rows[tenant].append(old.right_rows["b"].pop())
            exact = self.settings.counts == "exact" or pairs[0][0].right_manifest.lines["b"].count > 1
            for batch in self.batches:
                self.send_revision(batch) if exact else self.deliver(batch)

    def purge_rows(self):
        for sent in self.parts():
            sent.rows, sent.marked_deleted = {}, []

    def purge_manifest(self):
        for sent in self.parts():
            sent.manifest, sent.completions = None, {}

    # What goes wrong

    def late_row(self):
        for sent in self.parts():
            rows = sent.rows.setdefault("a", [])
            if not any(row.key == f"{self.latest}-late" for row in rows):
                rows.append(Row(f"{self.latest}-late", 0, now()))

    def lose_row(self):
        for sent in self.parts():
            self._delete(sent, "b", keep=len(sent.rows.get("b", ())) - 1)

    def lose_item(self):
        if self.settings.delivery != "off":
            sent = self.batches[self.latest]["items"]
            self._delete(sent, "a", keep=len(sent.rows.get("a", ())) - 1)

    def half_load(self):
        """A loader empties `b`, loads a third of it again, and stops."""
        for sent in self.parts():
            if len(sent.rows.get("b", ())) > self.size // 3:
                sent.rows["b"] = _reloaded(sent.rows["b"][: self.size // 3])
                sent.completions.pop("b", None)

    def repeat_key(self):
        for sent, first in zip(self.parts(), self.parts("first"), strict=True):
            if sent.rows.get("b") and sent.rows["b"][-1].key != first.right_rows["a"][0].key:
                sent.rows["b"][-1] = Row(first.right_rows["a"][0].key, sent.rows["b"][-1].amount, now())

    def stray_tenant(self):
        for sent in self.parts():
            sent.rows.setdefault("stray", [Row(f"{self.latest}-stray", 1, now())])

    def blank_line(self):
        """Leave the total of `a` NULL or, where there are no totals, its count."""
        blank = {"count": None} if self.settings.totals == "off" else {"total": None}
        for sent in self.parts():
            if sent.manifest:
                lines = sent.manifest.lines
                sent.manifest = sent.manifest._replace(lines=lines | {"a": lines["a"]._replace(**blank)})

    def restate_tied(self):
        self._restate_misdated(FEEDS, timedelta())

    def restate_crossed(self):
        """The two feeds' manifests disagree on which batch is the newer."""
        if self.settings.delivery != "off":
            self._restate_misdated(["items"], timedelta(minutes=-1))

    # What it does when it is asked to mend a batch

    def wrongly_declared(self):
        parts = [(batch, sent) for batch in self.batches for sent in self.parts(batch)]
        return {batch for batch, sent in parts if sent.manifest not in (None, sent.right_manifest)}

    def send_revision(self, batch=None, *, exact=False):
        """With `exact`, even a producer of minimums states each count."""
        for sent in self.parts(batch):
            sent.right_manifest = self._manifest(sent.right_manifest.revision + 1, sent.right_rows, exact)
        self.deliver(batch)

    def resend(self):
        if "resent" not in self.batches:
            rows = self.parts("restated")[0].right_rows
            tenants = {tenant for sent in self.parts("first") for tenant in sent.right_rows} | rows.keys()
            self._begin("resent", {tenant: self._rows(f"resent-{tenant}") for tenant in sorted(tenants)})

    def give_up(self, batch, tenants):
        """Send a revision without these tenants. With none left, the batch has no manifest."""
        for sent in self.parts(batch):
            sent.right_rows = {tenant: rows for tenant, rows in sent.right_rows.items() if tenant not in tenants}
        self.send_revision(batch)

    def _begin(self, batch, rows):
        self.batches[batch] = {
            feed: Sent(self._manifest(1, rows), {tenant: list(rows[tenant]) for tenant in rows}) for feed in FEEDS
        }
        self.deliver(batch)

    def _rows(self, prefix, amount=5):
        """Only the first row has an amount, so that the others can come and go under one control total."""
        return [Row(f"{prefix}{n}", 0 if n else amount, now()) for n in range(self.size)]

    def _manifest(self, revision, rows, exact=False):
        most = {"exact": float("inf"), "at_least": 1, "unknown": 0}["exact" if exact else self.settings.counts]
        lines = {t: Line(min(len(rows[t]), most), sum(row.amount for row in rows[t])) for t in rows}
        return Manifest(revision, now(), lines)

    def _complete(self, sent):
        counted = self.settings.completions_have_counts
        sent.completions = {
            tenant: Completion(sent.manifest.revision, len(rows) if counted else None)
            for tenant, rows in sent.rows.items()
            if self.settings.completions != "none"
        }

    def _close(self, sent, tenant):
        def without(manifest):
            return manifest and manifest._replace(lines={t: line for t, line in manifest.lines.items() if t != tenant})

        sent.manifest, sent.right_manifest = without(sent.manifest), without(sent.right_manifest)
        for by_tenant in (sent.rows, sent.right_rows, sent.completions):
            by_tenant.pop(tenant, None)

    def _delete(self, sent, tenant, keep):
        if keep >= 0:
            sent.rows[tenant], gone = sent.rows[tenant][:keep], sent.rows[tenant][keep:]
            sent.marked_deleted += [(tenant, row) for row in _reloaded(gone) if self.settings.deleted == "on"]

    def _restate_misdated(self, feeds, offset):
        if self.latest == "first" and self.settings.overlap == "replace":
            self.restate()
            for feed in feeds if self.latest == "restated" else ():
                sent, first = self.batches["restated"][feed], self.batches["first"][feed]
                sent.manifest = sent.manifest._replace(created_at=first.right_manifest.created_at + offset)
