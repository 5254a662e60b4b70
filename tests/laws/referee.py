"""Follows one history: holds each step against the laws, and remembers what the step showed."""

from copy import copy
from itertools import chain, zip_longest
from typing import NamedTuple

from tests.laws import laws
from tests.laws.events import History
from tests.laws.knowledge import NO_ROWS, Knowledge, Partition, View
from tests.laws.laws import JUDGING, Step
from tests.laws.producer import now


class Fault(NamedTuple):
    law: int
    what: str
    # As far as it had been played.
    history: History
    step: str
    where: str


class Referee:
    def __init__(self, settings, history):
        self.history, self.played = history, 0
        self.known = Knowledge(settings, old=history.old)
        self.view, self.faults = View(), []
        # The batches whose last judgement was a refusal, and what `status` last listed, by (feed, batch).
        self.refused, self.incidents = set(), {}
        # Since the gate last ran, only bookkeeping has happened.
        self.is_quiet = False
        self.changed_at = now()
        # Since then, something has happened that shows in neither the control tables nor the ledger.
        self.hidden_from_sensor = False
        # Each of the producer's snapshots so far.
        self.snapshots = []
        self.at_backup = ([], {})

    @property
    def is_red(self):
        return bool(self.refused or self.incidents)

    def report(self, step, broken):
        so_far = self.history._replace(events=self.history.events[: self.played]).without_waits()
        for law, what, where in broken:
            if all(fault.what != what for fault in self.faults):
                self.faults.append(Fault(law, what, so_far, step, str(where)))

    def stir(self):
        """Note that something has happened which may rightly change rows or states."""
        if self.is_quiet:
            self.is_quiet, self.changed_at = False, now()

    def produce(self, event):
        """Rows are hidden from a sensor if they come with control lines that it has seen with other rows."""
        self.stir()
        producer = self.known.producer
        if not producer.batches:
            producer.whole()
        self.snapshots.append(producer.snapshot())
        getattr(producer, event)()
        for snapshot in self.snapshots:
            for old, new in zip_longest(snapshot, producer.snapshot(), fillvalue=(None, {}, {})):
                self.hidden_from_sensor |= old != new and old[::2] == new[::2]

    def disturb(self, view):
        """Take what a restore or an edit by hand has left as given."""
        self.stir()
        self.view, self.known.disturbed, self.hidden_from_sensor = view, True, True

    def see(self, command, view, reports=None, taken_back=frozenset()):
        step, known = Step(command, self.view, view, reports or {}, taken_back), self.known
        if command in JUDGING:
            self._learn_decisions(step)
        checks = (laws.publish_is_true, laws.rows_leave_for_a_cause, laws.delivery_stands_together)
        self.report(command, chain.from_iterable(check(known, step) for check in checks))
        if command in ("audit", "prune", "outage"):
            self.report(command, laws.nothing_changes(step, 2, command, only_published=command == "audit"))
        elif self.is_quiet:
            self.report(command, laws.nothing_changes(step, 2, "bookkeeping"))
        self._learn_rows(step)
        self.report(command, chain(laws.taken_back_stays_back(known, step), laws.table_is_sound(known, step)))
        self.view = view
        return step

    def see_status(self, incidents, *, swept):
        """Call this once the gate has run. `swept` says that a sweep has seen all that has happened."""
        self.incidents, self.is_quiet, self.hidden_from_sensor = incidents, True, False
        self.known.disturbed = self.known.edited_by_hand = False
        untrue = laws.status_tells_the_truth(self.known, self.view, self.refused, set(incidents), swept=swept)
        self.report("status", untrue)
        self.report("status", laws.table_is_sound(self.known, Step("status", self.view, self.view, {})))

    def back_up(self):
        self.at_backup = (copy(self.known.waivers), copy(self.known.withdrawn))

    def forget_as_the_ledger_has(self):
        """Return what people must do again: the partitions to withdraw, and those to let out."""
        known, (waivers, withdrawn) = self.known, self.at_backup
        again = [
            partition
            for partition, sets in known.withdrawn.items()
            if any(rows <= known.landed(partition) for rows in sets - withdrawn.get(partition, NO_ROWS))
        ]
        lifted = [partition for partition in withdrawn if partition not in known.withdrawn]
        known.waivers, known.withdrawn, known.agreed = copy(waivers), copy(withdrawn), {}
        known.once_declared = set()
        return [[one for one in listed if one.tenant not in known.erased] for listed in (again, lifted)]

    def _learn_decisions(self, step):
        known = self.known
        if step.command in ("run", "mending"):
            # A plain run takes every batch that is refused.
            self.refused.clear()
        for place, report in step.reports.items():
            self.refused -= {place}
            if report["final_decision"] not in ("PUBLISH", "ADOPT"):
                self.refused.add(place)
            if step.command == "sensor" and self._was_left_alone(step, place):
                continue
            manifest, agreed = known.manifest(*place), known.agreed.get(place)
            if manifest and report["manifest_verdict"] == "pass":
                known.once_declared |= {Partition(*place, tenant) for tenant in manifest.lines}
            newer = manifest and agreed and known.settings.revisions == "latest" and manifest.revision > agreed.revision
            first = manifest and not agreed and known.settings.revisions != "manual"
            accepted = report["manifest_verdict"] == "pass" and report["publication"]
            if (first or newer) and accepted and report["manifest_revision"] == f"r{manifest.revision}":
                known.agreed[place] = manifest

    def _was_left_alone(self, step, place):
        """A batch that is asked for by its id is reported even if it had nothing to judge, and its manifest unread."""
        return all(step.after.state(one) in ("adopted", "superseded") for one in self.known.partitions(*place))

    def _learn_rows(self, step):
        known, changed = self.known, step.changed()
        for partition in {*changed, *step.after.status}:
            old, new, state = step.before.of(partition), step.after.of(partition), step.after.state(partition)
            known.departed |= {(partition, row) for row in old - new}
            known.departed -= {(partition, row) for row in new - old}
            follows = known.is_history(partition) and not known.manifest(*partition[:2])
            if state == "adopted" and (step.command == "adopt" or known.ever_restored or follows):
                known.adopted.add(partition)
            judged = step.command in JUDGING and step.decision(partition)
            if not judged or not step.after.stands(partition) or new != known.landed(partition):
                continue
            passed = state != "adopted" and known.passes(partition)
            if partition in changed or not step.before.stands(partition) or (passed and state == "published"):
                known.written[partition], known.written_under[partition] = new, known.manifest(*partition[:2])
                known.verified.pop(partition, None)
                known.went_out_waived = known.went_out_waived - {partition} | (
                    {partition} if state == "waived" else set()
                )
                if passed:
                    known.verified[partition] = new
                    known.adopted.discard(partition)
