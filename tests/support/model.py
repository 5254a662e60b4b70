"""The gate's rules over plain Python values, written from the documentation and sharing no code with it.

A world is one business date and the batches that claim it.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    key: str
    tenant: str
    amount: int
    stale: bool = False


class Completion(NamedTuple):
    revision: int
    complete: bool
    count: int


class Finding(NamedTuple):
    tenant: str | None
    reason: str
    # What else must stay the same for a waiver to cover it.
    extent: tuple = ()


@dataclass
class Batch:
    # A revision is a number, which is also when it was made: {revision: {tenant: count}}.
    manifests: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)
    completions: dict = field(default_factory=dict)

    authorized: int | None = None
    authorized_lines: dict = field(default_factory=dict)
    by_hand: bool = False
    waived: set = field(default_factory=set)
    # The tenants whose partitions have ever gone out, and those published since the last authorization.
    went_out: set = field(default_factory=set)
    confirmed: set = field(default_factory=set)


class World:
    def __init__(self, settings, names):
        self.settings = settings
        self.batches = {name: Batch() for name in names}
        # {(batch, tenant): (the revision that declared it, its rows, the revision that was judged)}
        self.published = {}

    def authorize(self, name, revision):
        batch = self.batches[name]
        batch.authorized, batch.authorized_lines, batch.by_hand = revision, dict(batch.manifests[revision]), True
        batch.confirmed.clear()

    def waive(self, name):
        """Accept the batch's present findings, and say whether there were any."""
        batch, revision = self.batches[name], self.revision(name)
        found = {(revision, f) for f in self.findings(name, audit=True) if not self._excused(name, f)}
        batch.waived |= found
        return bool(found)

    def run(self, name, *, audit=False):
        if self.left_alone(name, audit=audit):
            return "PUBLISH"
        if self.rejects(name, audit=audit):
            return "REJECT_MANIFEST"
        batch, revision = self.batches[name], self.revision(name)
        findings = self.findings(name, audit=audit)
        held = self._open(name, findings)
        if not audit:
            released = self._released(name, findings, audit=False)
            dropped = self._dropped(name, audit=False)
            if batch.authorized != revision:
                batch.authorized, batch.authorized_lines = revision, {}
                batch.confirmed.clear()
            batch.authorized_lines = batch.manifests[revision] | batch.authorized_lines
            self._publish(name, released, dropped)
        if any(finding.reason in ("STALE", "NO_TIMESTAMP") for finding in held):
            return "HOLD"
        return "RECOVER" if held else "PUBLISH"

    def left_alone(self, name, *, audit=False):
        """Whether the batch has partitions, and owes none of them."""
        tenants, excused = self._tenants(name), self._not_owed(name, audit)
        own = {tenant for owner, tenant in self.published if owner == name}
        return bool(excused) and tenants | own <= excused

    def revision(self, name):
        batch = self.batches[name]
        if batch.by_hand and batch.authorized in batch.manifests:
            return batch.authorized
        if len(batch.manifests) == 1 or self.settings["revisions"] == "latest":
            return max(batch.manifests, default=None)
        return None

    def rejects(self, name, *, audit=False):
        batch, revision, policy = self.batches[name], self.revision(name), self.settings["revisions"]
        if revision is None or (policy == "manual" and not batch.by_hand):
            return True
        excused = self._not_owed(name, audit)
        lines = {tenant: count for tenant, count in batch.manifests[revision].items() if tenant not in excused}
        if revision == batch.authorized:
            owed = {tenant: count for tenant, count in batch.authorized_lines.items() if tenant not in excused}
            if not owed.items() <= lines.items() or (batch.by_hand and lines != owed):
                return True
        elif batch.authorized is not None and (policy != "latest" or batch.by_hand):
            return True
        return any(
            self.settings["overlap"] == "refuse" or self.published[owner][0] is None
            for tenant in lines
            for owner in self._rivals(name, tenant)
        )

    def findings(self, name, *, audit=False):
        batch, revision = self.batches[name], self.revision(name)
        lines = batch.manifests[revision]
        copies = Counter(row.key for row in batch.rows)
        per_partition = self.settings["freshness_per"] == "partition"
        found = set()
        if not batch.rows and not lines.keys() & batch.completions.keys():
            found.add(Finding(None, "NO_TIMESTAMP"))
        if not per_partition and batch.rows and all(row.stale for row in batch.rows):
            found.add(Finding(None, "STALE"))
        for tenant in self._tenants(name) - self._not_owed(name, audit):
            rows = self._rows(name, tenant)
            broken = dict(self._completeness(lines.get(tenant), len(rows), batch.completions.get(tenant), revision))
            if repeated := sum(copies[row.key] > 1 for row in rows):
                broken["DUPLICATE_KEY"] = repeated
            if per_partition and rows and all(row.stale for row in rows):
                broken["STALE"] = None
            found |= {Finding(tenant, reason, (lines.get(tenant), len(rows), more)) for reason, more in broken.items()}
        # A key may not go out beside its own published row in a partition that stays as it is.
        while clashes := self._clashes(name, found, audit) - found:
            found |= clashes
        return found

    def _completeness(self, owed, landed, completion, revision):
        if owed is None:
            yield "UNEXPECTED_PARTITION", None
            return
        if landed != owed:
            yield ("ROW_COUNT_MISMATCH" if landed else "MISSING_DELIVERY") if owed else "DECLARED_ZERO_HAS_ROWS", None
        zero = "" if owed else "ZERO_"
        if completion is None:
            if not owed or self.settings["require_completion"] == "all":
                yield f"{zero}COMPLETION_MISSING", None
            return
        if not completion.complete:
            yield f"{zero}NOT_COMPLETE", None
        if completion.revision != revision:
            yield f"{zero}COMPLETION_WRONG_REVISION", completion.revision
        if completion.count != owed:
            yield "COMPLETION_COUNT_MISMATCH" if owed else "ZERO_COMPLETION_NONZERO_COUNT", completion.count

    def _rows(self, name, tenant):
        return [row for row in self.batches[name].rows if row.tenant == tenant]

    def _tenants(self, name):
        batch, revision = self.batches[name], self.revision(name)
        lines = batch.manifests[revision] if revision else {t for lines in batch.manifests.values() for t in lines}
        was_authorized = self._judges_the_authorized(name)
        return {*lines, *(row.tenant for row in batch.rows), *(batch.authorized_lines if was_authorized else ())}

    def _judges_the_authorized(self, name):
        batch = self.batches[name]
        return batch.authorized in batch.manifests and self.revision(name) in (None, batch.authorized)

    def _not_owed(self, name, audit):
        """Return the tenants that a purge has settled, or that another batch has restated."""
        batch, revision = self.batches[name], self.revision(name)
        own = {tenant: held for (owner, tenant), held in self.published.items() if owner == name}
        revised = revision is not None and all(held[2] != revision for held in own.values())
        purged = not batch.rows and any(held[1] for held in own.values()) and not revised and batch.confirmed
        excused = set(own) if purged and not audit else set()
        for tenant in self._tenants(name) - own.keys():
            declaring = [r for r, lines in batch.manifests.items() if tenant in lines and revision in (None, r)]
            as_authorized = tenant in batch.authorized_lines and self._judges_the_authorized(name)
            mine = batch.authorized if as_authorized else max(declaring, default=None)
            for rival in self._rivals(name, tenant):
                theirs = self.published[rival][0]
                ordered = self.settings["overlap"] == "replace" and mine and theirs
                if theirs > mine if ordered else tenant in batch.went_out:
                    excused.add(tenant)
        return excused

    def _excused(self, name, finding):
        if finding.reason != "STALE":
            return False
        batch, owed = self.batches[name], self._tenants(name) - self._not_owed(name, audit=True)
        gone = [
            len(held[1])
            for (owner, t), held in self.published.items()
            if owner == name and t not in self._tenants(name)
        ]
        before = {t for t in owed if t in batch.went_out or len(self._rows(name, t)) in filter(None, gone)}
        if finding.tenant is None:
            published = before and all(tenant in before for tenant in owed if self._rows(name, tenant))
        else:
            published = finding.tenant in before
        return published or self.settings["on_stale"] == "publish"

    def _open(self, name, findings):
        waived, revision = self.batches[name].waived, self.revision(name)
        return {f for f in findings if not self._excused(name, f) and (revision, f) not in waived}

    def _rivals(self, name, tenant):
        if self.settings["overlap"] == "append" or (name, tenant) in self.published:
            return []
        return [owner for owner in self.published if owner[1] == tenant]

    def _released(self, name, findings, audit):
        """Return the rows that go out for each tenant; or None if the batch publishes nothing."""
        batch, revision = self.batches[name], self.revision(name)
        held = {finding.tenant for finding in self._open(name, findings)}
        owed = self._tenants(name) - self._not_owed(name, audit)
        if held and (self.settings["publish"] == "batch" or None in held or held >= owed):
            return None
        waived = {f.tenant for f in findings if not self._excused(name, f)} - held
        released = {}
        for tenant in owed - held:
            rows, rivals = self._rows(name, tenant), self._rivals(name, tenant)
            if rivals and tenant not in batch.manifests[revision]:
                continue
            present = [self.published[owner][1] for owner in [*rivals, (name, tenant)] if owner in self.published]
            lowers = waived & {tenant, None} and len(rows) < sum(map(len, present))
            if not lowers and not any(f[:2] == (tenant, "DUPLICATE_KEY") for f in findings):
                released[tenant] = rows
            elif not present:
                released[tenant] = []
        return released

    def _dropped(self, name, audit):
        batch = self.batches[name]
        revised = batch.authorized != self.revision(name) and not audit
        own = {tenant for owner, tenant in self.published if owner == name}
        return {
            t for t in own - self._tenants(name) - self._not_owed(name, audit) if revised or t not in batch.confirmed
        }

    def _clashes(self, name, findings, audit):
        batch = self.batches[name]
        released = self._released(name, findings, audit) or {}
        staying = {
            tenant: {row.key for row in held[1]}
            for (owner, tenant), held in self.published.items()
            if owner == name and tenant not in {*released, *self._dropped(name, audit)}
        }
        lines, clashes = batch.manifests[self.revision(name)], set()
        for tenant, rows in released.items():
            changed = sorted(rows) != sorted(self.published.get((name, tenant), (0, []))[1])
            if changed and (others := [other for other, keys in staying.items() if keys & {row.key for row in rows}]):
                clashes.add(Finding(tenant, "DUPLICATE_KEY", (lines.get(tenant), len(rows), min(others))))
        return clashes

    def _publish(self, name, released, dropped):
        if released is None:
            return
        batch, revision = self.batches[name], self.revision(name)
        for tenant in dropped:
            del self.published[name, tenant]
        for tenant, rows in released.items():
            for rival in self._rivals(name, tenant):
                del self.published[rival]
            self.published[name, tenant] = (revision if tenant in batch.manifests[revision] else None, rows, revision)
        batch.went_out |= released.keys()
        batch.confirmed |= released.keys()
