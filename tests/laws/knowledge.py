"""What the checker knows of one history: what was sent, what people ruled, and what the public tables have shown.

Nothing here comes from the gate's code or its ledger.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.laws.producer import DAY_OF, Producer
from tests.laws.settings import SHARE

NO_ROWS = frozenset()


class Partition(NamedTuple):
    feed: str
    batch: str
    tenant: str

    def __str__(self):
        return "/".join(self)


class Status(NamedTuple):
    """A row of `<publish_as>_status`."""

    state: str
    decision: str | None
    published_rows: int | None


@dataclass
class View:
    """What consumers see of one history."""

    rows: dict = field(default_factory=dict)
    status: dict = field(default_factory=dict)
    # The tenants that have a row which someone inserted by hand.
    by_hand: set = field(default_factory=set)

    def of(self, partition):
        return self.rows.get(partition, NO_ROWS)

    def state(self, partition):
        return self.status[partition].state if partition in self.status else None

    def stands(self, partition):
        """An empty partition has only its status to show that it went out."""
        listed = self.status.get(partition)
        return partition in self.rows or (listed is not None and listed.published_rows == 0)


class Waiver(NamedTuple):
    number: int
    feed: str
    batch: str
    # For each tenant that it names, how many rows had landed.
    counts: dict
    accepts_age: bool


class Knowledge:
    def __init__(self, settings, *, old):
        self.settings, self._old = settings, old
        self.producer = Producer(settings)
        self.overlaps = {settings.overlap}
        # For each partition: the rows that the gate last wrote, and the manifest that they went out under.
        self.written, self.written_under = {}, {}
        # Those of them that were right when they went out, and those that were taken on trust.
        self.verified, self.adopted = {}, set()
        # Those that needed a waiver to go out.
        self.went_out_waived = set()
        # Each (partition, row) that has left the published table for a good cause.
        self.departed = set()
        # For each (feed, batch), the manifest that a person authorized or a run accepted.
        self.agreed = {}
        # The (feed, batch) that a person authorized when it had no manifest.
        self.cancelled = set()
        # The partitions that an accepted manifest has declared, as far as the ledger can remember.
        self.once_declared = set()
        self.waivers, self.erased = [], set()
        # For each partition, every set of rows that was withdrawn and not lifted.
        self.withdrawn, self.lifted = {}, set()
        self.ever_restored = self.settings_changed = False
        # From a restore or an edit by hand until the next sweep has ended, the ledger may not know what the table has.
        self.disturbed = self.edited_by_hand = False

    @property
    def past_retention(self):
        return self._old and self.settings.landing_retention == "on"

    def batches(self):
        return [(feed, batch) for batch in self.producer.batches for feed in self.settings.feeds]

    def has_anything_to_judge(self):
        return any(self.manifest(*place) or self.landed_in_batch(*place) for place in self.batches())

    def sent(self, feed, batch):
        return self.producer.batches[batch][feed]

    def manifest(self, feed, batch):
        """Return the manifest without its erased tenants, or None if that leaves no line."""
        manifest = self.sent(feed, batch).manifest
        lines = {t: line for t, line in manifest.lines.items() if t not in self.erased} if manifest else {}
        return manifest._replace(lines=lines) if lines else None

    def line(self, partition):
        manifest = self.manifest(*partition[:2])
        return manifest and manifest.lines.get(partition.tenant)

    def landed(self, partition):
        return frozenset(self.sent(*partition[:2]).rows.get(partition.tenant, ()))

    def landed_in_batch(self, feed, batch):
        rows = self.sent(feed, batch).rows
        return [row for tenant in rows if tenant not in self.erased for row in rows[tenant]]

    def partitions(self, feed, batch):
        """Return those that are declared, have landed, or once passed."""
        sent, manifest = self.sent(feed, batch), self.manifest(feed, batch)
        tenants = {*(manifest.lines if manifest else ()), *(tenant for tenant, rows in sent.rows.items() if rows)}
        tenants |= {partition.tenant for partition in self.verified if partition[:2] == (feed, batch)}
        return [Partition(feed, batch, tenant) for tenant in sorted(tenants - self.erased)]

    def rivals(self, partition):
        same_day = [b for b in self.producer.batches if b != partition.batch and DAY_OF[b] == DAY_OF[partition.batch]]
        return [partition._replace(batch=batch) for batch in same_day]

    def conforms(self, partition):
        """Say whether what has landed agrees with the manifest and the completion. Age is not looked at."""
        line, rows, settings = self.line(partition), self.landed(partition), self.settings
        if not line or line.count is None or self._manifest_is_not_agreed(partition):
            return False
        if settings.totals != "off" and line.total != sum(row.amount for row in rows):
            return False
        copies = Counter(row.key for row in self.landed_in_batch(*partition[:2]))
        if any(copies[row.key] > 1 for row in rows):
            return False
        near = settings.tolerance == "on" and rows and abs(len(rows) - line.count) <= SHARE * line.count
        if not (len(rows) == line.count or near or (settings.counts != "exact" and len(rows) > line.count)):
            return False
        sent = self.sent(*partition[:2])
        completion = sent.completions.get(partition.tenant)
        if completion is None:
            may_be_empty = settings.counts != "exact" and settings.completions == "none"
            return (bool(rows) or may_be_empty) and settings.completions != "all"
        counts = (None, len(rows), line.count if settings.counts == "exact" else None)
        return completion.revision == sent.manifest.revision and completion.count in counts

    def is_too_old(self, partition):
        """Age holds only a first publication."""
        per_batch = self.settings.freshness_per == "batch"
        rows = self.landed_in_batch(*partition[:2]) if per_batch else self.landed(partition)
        excused = partition in self.written or self.settings.on_stale == "publish"
        waived = any(waiver[1:3] == partition[:2] and waiver.accepts_age for waiver in self.waivers)
        return bool(rows) and all(row.is_stale for row in rows) and not (excused or waived)

    def passes(self, partition):
        return self.conforms(partition) and not self.is_too_old(partition)

    def is_waived(self, partition):
        count = len(self.landed(partition))
        return any(w[1:3] == partition[:2] and w.counts.get(partition.tenant) == count for w in self.waivers)

    def is_restated(self, partition, view):
        # A batch that is withdrawn before it goes out keeps its place too.
        went_out = any(
            rival in self.written or view.stands(rival) or view.state(rival) == "withdrawn"
            for rival in self.rivals(partition)
        )
        # A restored table can hold an older batch's rows again, and those restate nothing.
        holders = [rival for rival in self.rivals(partition) if view.of(rival) and rival in self.written]
        if self.overlaps == {"replace"} and any(self._is_older(rival, partition) for rival in holders):
            return False
        # Under `refuse`, a batch can take over only a partition that was withdrawn or lost.
        can_yield = "replace" in self.overlaps or ("refuse" in self.overlaps and partition in self.written)
        return went_out and can_yield and not view.of(partition)

    def _is_older(self, rival, partition):
        """Say whether the rival has had no manifest as new as the one that the partition went out under."""
        theirs, ours = (self.written_under[rival], self.manifest(*rival[:2])), self.written_under.get(partition)
        return bool(ours and self.line(partition)) and all(one.created_at < ours.created_at for one in theirs if one)

    def left_out(self, feed, batch):
        """Return the partitions that never went out, and that the manifest has lost since it was agreed."""
        agreed, manifest = self.agreed.get((feed, batch)), self.manifest(feed, batch)
        tenants = agreed.lines.keys() - manifest.lines.keys() - self.erased if agreed and manifest else ()
        return [one for tenant in sorted(tenants) if (one := Partition(feed, batch, tenant)) not in self.written]

    def is_purged(self, partition):
        """Say whether what the partition went out on has gone from the landing tables, in a way that is no fault."""
        feed, batch, _ = partition
        keys = {row.key for row in self.written.get(partition, ())}
        shrunk = not keys <= {row.key for row in self.landed(partition)}
        undeclared = self.manifest(feed, batch) is None
        if self.past_retention:
            return shrunk or not self.line(partition)
        if self.settings.landing_retention == "on":
            vanished = len(self.landed(partition)) < len(keys)
            return undeclared and (not vanished or (feed, batch) in self.cancelled)
        return undeclared or not self.landed_in_batch(feed, batch)

    def is_history(self, partition):
        """Say whether its batch was adopted, and so follows its landing rows, even into a new partition."""
        return any(one[:2] == partition[:2] for one in self.adopted)

    def is_settled(self, partition, view):
        return self.past_retention and self.verified.get(partition) == view.of(partition)

    def is_declared_anew(self, partition):
        """Say whether the manifest's revision, or its line, is not the one that the published rows went out under."""
        before, manifest = self.written_under.get(partition), self.manifest(*partition[:2])
        if not before or not manifest:
            return bool(manifest)
        return (before.revision, before.lines.get(partition.tenant)) != (manifest.revision, self.line(partition))

    def _manifest_is_not_agreed(self, partition):
        agreed, manifest = self.agreed.get(partition[:2]), self.manifest(*partition[:2])
        if agreed is None:
            return self.settings.revisions == "manual" and not self.ever_restored
        if agreed.revision != manifest.revision:
            return self.settings.revisions != "latest"
        line = agreed.lines.get(partition.tenant)
        return bool(line) and None not in line and line != self.line(partition)
