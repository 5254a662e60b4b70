"""The rules of publication, checked from outside against what a step did to the published table and its views."""

from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import timedelta

import psycopg2


class Broken(AssertionError):
    def __init__(self, rule, batch_id=None, *facts):
        super().__init__(f"{rule}: batch {batch_id}, {facts}")
        self.batch_id = batch_id


def require(holds, *told):
    if not holds:
        raise Broken(*told)


def rival_of(name):
    return name[:-1] + {"x": "y", "y": "x"}[name[-1]]


class Referee:
    """A partition is (batch, tenant), and its rows are sorted (key, amount, load time)."""

    def __init__(self, lab, stage):
        self.lab, self.stage = lab, stage
        # From a restore until a run has looked at every open batch, the views may be behind.
        self.restored = False
        self.highest_id = 0
        self.appended = False
        # Each partition's revision when it was last let out, and the versions of it that have been removed.
        self.revisions, self.removed = {}, defaultdict(list)
        self.withdrawn, self.erased = defaultdict(list), set()

    def after_restore(self, what):
        self.restored = True
        if what == "ledger":
            # The ledger has forgotten these rulings, and what it authorized.
            self.withdrawn, self.erased, self.revisions = defaultdict(list), set(), {}

    def authorized(self, name):
        self.revisions = {partition: revision for partition, revision in self.revisions.items() if partition[0] != name}

    @contextmanager
    def looking_on(self):
        """Around a step that must change nothing for consumers."""
        before = self._consumers_view()
        yield
        after = self._consumers_view()
        for was, now in zip(before, after, strict=True):
            differing = sorted(set(was) ^ set(now))
            require(
                not differing, "a step that only looks changed what consumers have", *differing[:1] and differing[0]
            )

    @contextmanager
    def taking_back(self, name=None, tenants=(), *, undo=False, erased=None):
        before = self._table()
        yield
        after = self._table()
        chosen = {p for p in [*before, *self.withdrawn] if p[1] == erased or (p[0] == name and p[1] in (tenants or p))}
        if undo:
            self.withdrawn = defaultdict(list, {p: rows for p, rows in self.withdrawn.items() if p not in chosen})
            chosen = set()
        require(after == {p: rows for p, rows in before.items() if p not in chosen}, "other rows were taken back", name)
        for partition in chosen & before.keys():
            self.withdrawn[partition].append(before[partition])
            self.removed[partition].append(before[partition])
        self.erased |= {erased}

    def watch(self, request, run):
        self.appended |= self.stage.settings["overlap"] == "append"
        if request.audit_only:
            with self.looking_on():
                return run()
        before, ids_before = self._table(), self._ids()
        report = run()
        after, landed = self._table(), self._rows("source_events", "batch_id", "tenant_id")
        receipts = {batch.batch_id: batch for batch in report.batches if batch.feed == "source_events"}
        for batch in report.batches:
            require(batch.final_decision != "UNKNOWN", "a batch could not be judged", batch.batch_id, batch.problems)
        # An empty or a withdrawn partition has no rows to show that it stands.
        self._standing = set(self._select("batch_id, tenant_id from published_partition where feed = 'source_events'"))
        self._twins = self._rows("published_items")
        changed = {p for p in before.keys() | after.keys() if before.get(p) != after.get(p)}
        for partition in changed:
            old, new = before.get(partition, []), after.get(partition, [])
            if new:
                require(new == landed.get(partition), "rows went out that have not landed so", *partition)
                self._check_passed(partition, new, receipts)
            if old:
                self._check_cause(partition, before, after, receipts)
                self.removed[partition].append(old)
        for partition, publication_id in self._ids().items():
            is_new = partition in changed or ids_before[partition] != publication_id
            require(not is_new or publication_id > self.highest_id, "_publication_id went back", *partition)
        self.highest_id = max([self.highest_id, *self._ids().values()])
        if not self.restored:
            reported = sum(batch.publication.rows_removed for batch in receipts.values() if batch.publication)
            require(reported >= sum(len(before.get(p, [])) for p in changed), "removed rows were not reported")
        for batch_id, tenant, revision in self._read("batch_id, tenant_id, manifest_revision", "_status"):
            if (batch_id, tenant) in changed:
                self.revisions[batch_id, tenant] = revision
        self.restored &= request.command == "adopt"
        self._check_table(after)
        if not self.restored:
            self._check_views(after)
            self._check_purges(before, receipts)
        return report

    def _check_passed(self, partition, rows, receipts):
        """Rows go out on their own merits, or on a named person's word."""
        name, tenant = partition
        receipt, settings = receipts.get(name), self.stage.settings
        require(receipt, "rows went out with no judgement", *partition)
        require(tenant not in self.erased, "an erased tenant came back", *partition)
        require(rows not in self.withdrawn[partition], "withdrawn rows came back", *partition)
        whole = receipt.final_decision in ("PUBLISH", "ADOPT")
        require(whole or settings["publish"] == "partition", "part of a batch went out", *partition)
        if settings["delivery"] and receipt.final_decision != "ADOPT":
            has_twin = partition in self._twins or all(amount == 7 for _, amount, _ in rows)
            require(has_twin or self._excused_twin(partition), "one table of a delivery went out alone", *partition)
        batch = self._batch(name)
        if receipt.final_decision == "ADOPT" and not any(
            set(lines) - self.erased for lines in batch.manifests.values()
        ):
            return
        require(receipt.manifest_revision, "rows went out with no manifest", *partition)
        lines = batch.manifests[int(receipt.manifest_revision)]
        waived = {finding.tenant_id for finding in receipt.findings if finding.accepted_by == "waiver"}
        for other in {*lines, tenant} - waived - self.erased if whole else {tenant} - waived:
            excused = other != tenant and self._may_be_excused((name, other))
            require(excused or self._conforms(batch, lines, other), "a false pass", *partition, other)

    def _conforms(self, batch, lines, tenant):
        settings, landed = self.stage.settings, sum(row.tenant == tenant for row in batch.rows)
        if tenant not in lines or (settings["totals"] and landed != lines[tenant]):
            return False
        completion, owed = batch.completions.get(tenant), lines[tenant]
        if (completion and not completion.complete) or (not completion and not landed):
            return False
        tolerated = settings["tolerance"] and landed and abs(landed - owed) <= owed / 2
        return landed == owed or tolerated or (settings["counts"] == "at_least" and landed > owed)

    def _check_cause(self, partition, before, after, receipts):
        """Published rows leave only for a delivery that replaces them, or a new revision that drops them."""
        name, tenant = partition
        old = before[partition]
        if self.restored and partition not in after and (old in self.removed[partition] or tenant in self.erased):
            return
        for by in [name, rival_of(name)] if self.stage.settings["overlap"] == "replace" else [name]:
            receipt = receipts.get(by)
            if not receipt or not receipt.publication:
                continue
            batch, new = self._batch(by), after.get((by, tenant), [])
            lines = batch.manifests.get(int(receipt.manifest_revision or 0), {})
            own_merit = not any(
                f.accepted_by in (None, "waiver") and f.tenant_id in (tenant, None) for f in receipt.findings
            )
            own_merit &= receipt.final_decision != "ADOPT" and self._conforms(batch, lines, tenant)
            if (own_merit and len(new) == sum(row.tenant == tenant for row in batch.rows)) or len(new) >= len(old):
                return
            if (
                by == name
                and lines
                and tenant not in lines
                and self.revisions.get(partition) != receipt.manifest_revision
            ):
                return
        raise Broken("rows left with no cause", *partition, old, after.get(partition))

    def _check_table(self, table):
        keys = Counter((name, key) for (name, _), rows in table.items() for key, *_ in rows)
        for (name, key), copies in keys.items():
            require(copies == 1, "a key is published twice", name, key)
        for name, tenant in table:
            require(
                self.appended or (rival_of(name), tenant) not in table, "two batches hold a partition", name, tenant
            )
            require(tenant not in self.erased, "an erased tenant has rows", name, tenant)

    def _check_views(self, table):
        said = {(b, t): count for b, t, count in self._read("batch_id, tenant_id, published_row_count", "_status")}
        for partition in said.keys() | table.keys():
            require((said.get(partition) or 0) == len(table.get(partition, [])), "_status is wrong", *partition)
        current = self._rows("published_batch_current")
        for (name,) in self._read("distinct _current_batch_id", "_current"):
            sharing = (name, rival_of(name)) if self.stage.settings["overlap"] == "replace" else (name,)
            require(current == {p: rows for p, rows in table.items() if p[0] in sharing}, "_current is wrong", name)
            states = {state for batch_id, state in self._read("batch_id, state", "_status") if batch_id == name}
            require(not states & {"held", "waiting", "withdrawn"}, "_current gives an incomplete batch", name, states)

    def _check_purges(self, before, receipts):
        """A batch that went out whole, and of which nothing is left, is no fault."""
        whole = dict(self._read("batch_id, bool_and(published_at is not null)", "_status group by 1"))
        for name, _ in before:
            batch, receipt = self._batch(name), receipts.get(name)
            if receipt and whole.get(name) and not (batch.rows or batch.manifests):
                require(receipt.final_decision == "PUBLISH", "a purge raised an alarm", name, receipt.findings)

    def _may_be_excused(self, partition):
        """It is another batch's now, or was published and is past retention."""
        name, tenant = partition
        day = self.stage.days[int(name.split()[0])]
        is_old = self.stage.settings["landing_retention"] and day < self.stage.now.date() - timedelta(20)
        return (rival_of(name), tenant) in self._standing or (is_old and partition in self._standing)

    def _excused_twin(self, partition):
        return self.lab.sql(
            "select 1 from published_items_status where (batch_id, tenant_id) = %s"
            " and (state = 'superseded' or business_date < current_date)",
            partition,
        )

    def _batch(self, name):
        return self.stage.batches[int(name.split()[0])][name]

    def _consumers_view(self):
        return (
            self._read("batch_id, record_id, _publication_id"),
            self._read("batch_id, record_id", "_current"),
            self._read("batch_id, tenant_id, state", "_status where published_at is not null"),
        )

    def _table(self):
        return self._rows("published_batch")

    def _ids(self):
        return {(b, t): i for b, t, i in self._read("batch_id, tenant_id, max(_publication_id)", " group by 1, 2")}

    def _rows(self, relation, batch="_gate_batch_id", tenant="_gate_tenant_id"):
        partitions = defaultdict(list)
        for name, tenant_id, *row in self._select(f"{batch}, {tenant}, record_id, amount, loaded_at from {relation}"):
            partitions[name, tenant_id].append(tuple(row))
        return {partition: sorted(rows) for partition, rows in partitions.items()}

    def _read(self, columns, suffix=""):
        return self._select(f"{columns} from published_batch{suffix}")

    def _select(self, query):
        try:
            return self.lab.sql(f"select {query}")
        except psycopg2.errors.UndefinedTable:
            return []
