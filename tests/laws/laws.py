"""The laws, as checks on one history. Each yields (law, what is wrong, where)."""

from collections import Counter, defaultdict
from typing import NamedTuple

from tests.laws.knowledge import Partition, View
from tests.laws.settings import SHARE

JUDGING = ("sensor", "schedule", "run", "sweep", "run by dates", "adopt", "mending")


class Step(NamedTuple):
    command: str
    before: View
    after: View
    # The JSON of each batch that the command reported, by (feed, batch).
    reports: dict
    # The partitions that a person took back in this step.
    taken_back: frozenset = frozenset()

    def changed(self):
        both = sorted(self.before.rows.keys() | self.after.rows.keys())
        return [partition for partition in both if self.before.of(partition) != self.after.of(partition)]

    def decision(self, partition):
        return self.reports.get(partition[:2], {}).get("final_decision")


def publish_is_true(known, step):
    for (feed, batch), report in step.reports.items():
        if report["final_decision"] == "UNKNOWN":
            yield 5, "a batch cannot be judged", f"{feed}/{batch}: {report['problems']}"
        if report["final_decision"] == "PUBLISH" and step.command in JUDGING:
            for partition in known.partitions(feed, batch):
                if not _may_be_called_published(known, partition, step.after):
                    yield 1, "PUBLISH is reported of a partition that does not hold verified rows", partition
    for partition in step.changed():
        if step.after.of(partition) - step.before.of(partition):
            yield from _rows_went_out_rightly(known, partition, step)


def _may_be_called_published(known, partition, view):
    if view.of(partition) == known.landed(partition) and known.passes(partition) and view.stands(partition):
        return True
    if not (known.line(partition) or known.landed(partition) or view.of(partition)):
        return True
    if known.is_restated(partition, view) or known.is_waived(partition) or known.is_settled(partition, view):
        return True
    siblings = [one for one in known.verified if one[:2] == partition[:2]]
    was_declared = any(partition.tenant in known.written_under[one].lines for one in siblings)
    # A published batch whose manifest has gone is left alone, even if stray rows land in it.
    if siblings and not (was_declared or known.manifest(*partition[:2]) or view.of(partition)):
        return True
    return partition in known.verified and known.is_purged(partition)


def _rows_went_out_rightly(known, partition, step):
    decision = step.decision(partition)
    if step.after.of(partition) != known.landed(partition):
        yield 1, "rows went out that are not the ones that landed", partition
    elif decision is None or step.command not in JUDGING:
        yield 1, "rows went out with no judgement", partition
    elif decision not in ("PUBLISH", "ADOPT") and known.settings.publish == "batch":
        yield 1, "part of a refused batch went out", partition
    elif not (known.passes(partition) or known.is_waived(partition) or _is_taken_on_trust(known, partition, step)):
        yield 1, "rows went out that do not pass", partition


def _is_taken_on_trust(known, partition, step):
    adopting = step.command == "adopt" or known.is_history(partition) or known.disturbed
    allowed = known.manifest(*partition[:2]) is None or known.conforms(partition)
    return adopting and allowed and step.after.state(partition) in ("adopted", "held")


def rows_leave_for_a_cause(known, step):
    left = 0
    for partition in step.changed():
        gone = step.before.of(partition) - step.after.of(partition)
        brought_back = known.disturbed and any((partition, row) in known.departed for row in gone)
        if not gone or brought_back or partition in step.taken_back:
            continue
        left += len(gone)
        if _is_replaced_by_rival(known, partition, step):
            continue
        on_its_merits = partition not in known.went_out_waived
        if known.is_settled(partition, step.before) and on_its_merits and not known.ever_restored:
            yield 2, "rows past retention were changed", partition
        elif not _is_replaced_by_its_batch(known, partition, step):
            yield 2, "rows left with no cause", partition
    reported = sum(report["publication"]["rows_removed"] for report in step.reports.values() if report["publication"])
    if reported < left and not known.disturbed:
        yield 2, "removed rows were not reported", f"{left} left, and {reported} were reported"


def _is_replaced_by_rival(known, partition, step):
    for rival in known.rivals(partition) if known.settings.overlap == "replace" else ():
        theirs, ours = known.manifest(*rival[:2]), known.written_under.get(partition)
        is_newer = theirs and (not ours or theirs.created_at > ours.created_at)
        went_out = step.decision(rival) and step.after.stands(rival) and step.after.of(rival) == known.landed(rival)
        no_fewer = len(step.after.of(rival)) >= len(step.before.of(partition))
        if is_newer and went_out and (known.passes(rival) or no_fewer):
            return True
    return False


def _is_replaced_by_its_batch(known, partition, step):
    old, new = step.before.of(partition), step.after.of(partition)
    if not step.decision(partition) or step.command not in JUDGING:
        return False
    if len(new) >= len(old):
        return True
    manifest = known.manifest(*partition[:2])
    if manifest and not known.line(partition):
        return not new and (known.is_declared_anew(partition) or partition not in known.verified)
    follows = partition in known.adopted and not manifest and step.command != "adopt"
    if new != known.landed(partition) or not (known.passes(partition) or follows):
        return False
    completion = known.sent(*partition[:2]).completions.get(partition.tenant)
    exact = known.settings.counts == "exact" and manifest and known.line(partition).count == len(new)
    if exact or known.is_declared_anew(partition) or (completion and completion.count == len(new)):
        return True
    elsewhere = {
        row.key for p, rows in step.after.rows.items() if p != partition and p.feed == partition.feed for row in rows
    }
    moved = sum(row.key in elsewhere for row in old - new)
    return len(old) - len(new) - moved <= len(old) * SHARE * (known.settings.max_removed == "on")


def nothing_changes(step, law, what, *, only_published=False):
    if changed := step.changed():
        yield law, f"{what} changed rows", changed[0]
        return
    for partition in sorted(step.before.status.keys() | step.after.status.keys()):
        was, now = step.before.state(partition), step.after.state(partition)
        is_verified_at_last = (step.command, was, now) == ("run by dates", "adopted", "published")
        if was != now and not is_verified_at_last and (step.before.stands(partition) or not only_published):
            yield law, f"{what} changed a state from {was} to {now}", partition


def taken_back_stays_back(known, step):
    """After a restore, this holds again once the gate has run."""
    judged = step.command in JUDGING or not known.disturbed
    for partition, rows in step.after.rows.items():
        if judged or partition in step.taken_back:
            if partition.tenant in known.erased:
                yield 3, "an erased tenant has rows", partition
            if any(taken <= rows for taken in known.withdrawn.get(partition, ())):
                yield 3, "withdrawn rows are published", partition
    # Only a sweep reads the whole table, so nothing else can notice a row that is put in after the erasure.
    if (step.command == "sweep" or not known.disturbed) and (tenants := step.after.by_hand & known.erased):
        yield 3, "an erased tenant has rows that were put in by hand", min(tenants)
    for (feed, batch), report in step.reports.items():
        for finding in report["findings"]:
            partition = Partition(feed, batch, finding["tenant_id"])
            if finding["reason"] == "WITHDRAWN" and partition in known.lifted:
                yield 3, "a lifted withdrawal is reported again", partition


def delivery_stands_together(known, step):
    """A feed that has just joined, or has lost rows, cannot be level at once. No step may part the tables further."""
    if len(known.settings.feeds) == 1:
        return
    for partition in sorted({*step.before.rows, *step.after.rows}):
        [twin] = [partition._replace(feed=feed) for feed in known.settings.feeds if feed != partition.feed]
        has_twin = twin in known.written or known.line(twin) or known.landed(twin)
        came = partition not in step.before.rows and not step.after.stands(twin)
        went = not step.after.stands(partition) and twin in step.after.rows and known.line(partition)
        if has_twin and (came or went):
            yield 4, "one table of a delivery holds a batch that the other does not", partition


def table_is_sound(known, step):
    """What the contract says of the published table and its status view at any time."""
    if known.disturbed:
        return
    view, keys = step.after, defaultdict(Counter)
    for partition, rows in view.rows.items():
        scope = partition.feed if known.settings.key_scope == "feed" else partition[:2]
        keys[scope].update(row.key for row in rows)
        if "append" not in known.overlaps and any(rival in view.rows for rival in known.rivals(partition)):
            yield 1, "two batches hold one partition", partition
    for key in [key for copies in keys.values() for key in copies if copies[key] > 1]:
        yield 1, "a key is published twice", key
    for partition in view.rows.keys() | view.status.keys():
        status = view.status.get(partition)
        if not status or (status.published_rows or 0) != len(view.of(partition)):
            yield 1, "the status view gives another count than the table has", partition
        elif status.state == "published" and known.verified.get(partition) != view.of(partition):
            yield 1, "the status view says published of rows that were never verified", partition
        elif status.state == "adopted" and partition not in known.adopted:
            yield 1, "the status view says adopted, and nobody adopted or restored anything", partition
        elif status.decision == "PUBLISH" and status.state == "adopted" and partition not in known.verified:
            yield 1, "the status view says PUBLISH of adopted rows", partition


def run_saw_what_was_loaded(step, since):
    """Given the sweep that follows a plain run."""
    for partition in step.changed():
        if any(row.loaded_at > since for row in step.after.of(partition) - step.before.of(partition)):
            yield 6, "only a sweep published rows that were loaded before the run", partition


def status_tells_the_truth(known, view, refused, incidents, *, swept):
    """Given the batches whose last judgement was a refusal, and those that `status` lists."""
    listed = {batch for _, batch in incidents}
    for batch in {batch for _, batch in refused} - listed:
        yield 7, "status does not list a batch that was refused", batch
    for feed, batch in known.batches():
        for partition in known.partitions(feed, batch) if batch not in listed else ():
            if not swept and known.landed(partition) < view.of(partition):
                # Only a sweep sees that a row was deleted.
                continue
            if not _may_be_called_published(known, partition, view) and not _may_rest(known, partition, view):
                yield 7, "status lists nothing against a batch that is not published as it should be", partition
        for partition in known.left_out(feed, batch) if batch not in listed else ():
            if not any(map(view.stands, [partition, *known.rivals(partition)])):
                yield 7, "status lists nothing against a batch that lost a line without authorization", partition
    for batch in listed:
        if all(_is_to_be_left_alone(known, feed, batch, view) for feed in known.settings.feeds):
            yield 5, "a purge raised an alarm", batch


def _may_rest(known, partition, view):
    if any(taken <= known.landed(partition) for taken in known.withdrawn.get(partition, ())):
        return view.state(partition) == "withdrawn"
    if view.state(partition) == "waived" and known.is_purged(partition):
        return True
    kept = known.past_retention and view.stands(partition)
    rests = view.of(partition) == known.landed(partition) or kept or known.is_purged(partition)
    # A revision can drop only what an earlier one declared. Other adopted rows stay until someone withdraws them.
    has_no_owner = partition not in known.once_declared and not (known.line(partition) or known.landed(partition))
    return partition in known.adopted and (rests or has_no_owner)


def _is_to_be_left_alone(known, feed, batch, view):
    partitions = set(known.partitions(feed, batch))
    for manifest in filter(None, [known.agreed.get((feed, batch)), *map(known.written_under.get, partitions)]):
        partitions |= {Partition(feed, batch, tenant) for tenant in manifest.lines if tenant not in known.erased}
    intact = all(known.verified.get(p) == view.of(p) and not known.is_declared_anew(p) for p in partitions)
    # Rows that land in a partition which went out empty have never been looked at.
    intact = intact and all(view.of(p) or not known.landed(p) for p in partitions)
    purged = not known.manifest(feed, batch) or not known.landed_in_batch(feed, batch)
    no_fault = known.past_retention or (purged and known.settings.landing_retention == "off")
    return bool(partitions) and intact and no_fault and not known.ever_restored
