"""Plays many histories side by side in one project, so that each gate run judges them all."""

import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

import pytest

from tests.laws import laws
from tests.laws.events import BY_HAND, OPENINGS, RULINGS, SHARED, WAIT, History
from tests.laws.failures import narrate
from tests.laws.people import People, says_to_undo
from tests.laws.producer import now
from tests.laws.referee import Referee
from tests.laws.settings import RETENTION_DAYS, Settings
from tests.laws.site import PUBLISHED, Names, Site
from tests.support import inboxes
from tests.support.backups import back_up, restore
from tests.support.lab import SIGNED

# Each history has a week, and the young ones must all fit inside the retention.
MOST_HISTORIES = RETENTION_DAYS // 7 - 10
_ERASES = {"erase": "a", "erase_stray": "stray"}
_MOST_ROUNDS_OF_MENDING = 6
_MOST_RUNS_OF_A_SENSOR = 8


@dataclass(frozen=True)
class Script:
    """The histories have the same number of events, and the same shared events in the same places."""

    name: str
    settings: Settings
    histories: tuple[History, ...]
    # Print what each step reported of the last history, and what consumers then saw.
    narrated: bool = False


class Stage:
    def __init__(self, lab, script):
        self.lab, self.settings, histories = lab, script.settings, script.histories
        self.timeline = [event if event in SHARED else None for event in histories[0].events]
        if self.settings.min_volume == "on":
            # Four ordinary weeks come first, to give each tenant a usual size.
            calm = tuple(event or WAIT for event in self.timeline)
            histories = (*(History("whole", calm, old) for old in (False, True) for _ in range(4)), *histories)
        names = _names(self.settings, histories)
        self.site = Site(lab, self.settings, names)
        self.referees = [Referee(self.settings, history) for history in histories]
        self.people = [People(self.site, *both) for both in zip(names, self.referees, strict=True)]
        self.dates = ("--from", min(one.first_day for one in names), "--to", now().date())
        self.publication_ids, self.highest_ids, self.narrated = {}, Counter(), script.narrated

    def play(self):
        """Return every fault found."""
        with closing(self.site):
            self._play()
        return [fault for referee in self.referees for fault in referee.faults]

    def _play(self):
        self._open()
        for place, shared in enumerate(self.timeline):
            for referee in self.referees:
                referee.played = place + 1
            self._happen_to_all(shared) if shared else self._happen_to_each(place)
        if self.timeline and self.timeline[-1]:
            self._run_every_way()
        for referee in self.referees:
            # No plain run judges a published batch again for a changed setting, so this one may be the first to.
            if referee.known.settings_changed:
                referee.stir()
        # Dates that match no batch would be a finding of their own.
        if any(referee.known.has_anything_to_judge() for referee in self.referees):
            self._judge("run by dates", "run", *self.dates)
        self._read_status()
        self._mend()

    def _open(self):
        for openings in ({"adopted"}, OPENINGS.keys() - {"adopted", "unsaved", "unjudged"}):
            self._begin(openings)
        # Even a feed with no batch has a ledger to back up.
        self._judge("run", "run")
        self._back_up()
        if self._begin({"unsaved"}):
            self._judge("run", "run")
        self._read_status()

    def _begin(self, openings):
        chosen = {n: referee for n, referee in enumerate(self.referees) if referee.history.opening in openings}
        for referee in chosen.values():
            getattr(referee.known.producer, OPENINGS[referee.history.opening])()
        if not chosen:
            return False
        self._load(chosen)
        if "adopted" in openings:
            self._adopt()
        elif self.settings.revisions == "manual":
            self._authorize_all()
        return True

    def _authorize_all(self):
        for feed in self.settings.feeds:
            if self.site.command("authorize", *self.dates, *SIGNED, feed=feed).exit_code == 0:
                for people in self.people:
                    for batch in people.known.producer.batches:
                        if people.known.manifest(feed, batch):
                            people.authorized(feed, batch)

    def _happen_to_each(self, place):
        by_event = defaultdict(list)
        for number, referee in enumerate(self.referees):
            by_event[referee.history.events[place]].append(number)
        was_green = [n for event in _ERASES for n in by_event[event] if self._is_green_unaided(n)]
        produced = [(e, n) for e in by_event.keys() - {*RULINGS, *BY_HAND, WAIT} for n in by_event[e]]
        for event, number in produced:
            self.referees[number].produce(event)
        self._load([number for _, number in produced])
        edited = [(event, number) for event in BY_HAND for number in by_event[event]]
        for event, number in edited:
            self.site.edit_by_hand(event, number, self.referees[number].known.producer.latest)
            self.referees[number].known.edited_by_hand = True
        if edited:
            self._take_as_given([number for _, number in edited])
        for event in RULINGS:
            if event in _ERASES:
                self._erase([(number, _ERASES[event]) for number in by_event[event]])
            else:
                for number in by_event[event]:
                    self.people[number].rule(event)
        if any(by_event[event] for event in RULINGS):
            self._look("a ruling")
        self._run_every_way()
        for referee in (self.referees[number] for number in was_green):
            referee.report("status", [(5, "an erasure raised an alarm", one) for one in referee.incidents])

    def _is_green_unaided(self, number):
        referee = self.referees[number]
        return referee.is_quiet and not referee.is_red and not referee.known.waivers

    def _erase(self, erasures):
        names = sorted({self.site.names[number].tenant(tenant) for number, tenant in erasures})
        done = {name: self.site.command("erase", "--tenant", name, *SIGNED) for name in names}
        for number, tenant in erasures:
            self.people[number].erased(tenant, done[self.site.names[number].tenant(tenant)])

    def _happen_to_all(self, event):
        if event.startswith("switch_"):
            self._declare(self.settings.switched(event.removeprefix("switch_")))
        else:
            getattr(self, f"_{event}")()

    def _back_up(self):
        if any(event in ("restore_table", "restore_ledger") for event in self.timeline):
            back_up(self.lab)
            for referee in self.referees:
                referee.back_up()

    def _restore_table(self, what="table"):
        restore(self.lab, what)
        for referee in self.referees:
            referee.known.ever_restored = True
        self._take_as_given(range(len(self.referees)))

    def _restore_ledger(self):
        """People then repeat what they took back or let out since the backup, as the manual tells them to."""
        self._restore_table("ledger")
        for people in self.people:
            withdrawn, lifted = people.referee.forget_as_the_ledger_has()
            for batch in sorted({partition.batch for partition in lifted}):
                people.undo(batch)
            for batch in sorted({partition.batch for partition in withdrawn}):
                people.withdraw(batch, sorted({one.tenant for one in withdrawn if one.batch == batch}))
        self._erase([(n, tenant) for n, referee in enumerate(self.referees) for tenant in sorted(referee.known.erased)])
        self._look("a ruling repeated after a restore")

    def _prune(self):
        time.sleep(1)
        for feed in self.settings.feeds:
            done = self.site.command("prune", "--older-than", "1s", feed=feed)
            assert done.exit_code == 0, done.stderr
        self._look("prune")

    def _audit(self):
        before = self._current()
        self._judge("audit", "run", "--audit-only", *self.dates)
        assert self._current() == before, "law 2: an audit changed the current view"

    def _adopt(self):
        for referee in self.referees:
            referee.stir()
        self._judge("adopt", "adopt", "--to", now().date(), *SIGNED)

    def _join(self):
        self._declare(replace(self.settings, delivery="on"))
        for referee in self.referees:
            # The second feed can have rows that no manifest declares.
            referee.hidden_from_sensor = True
        if self.settings.revisions == "manual":
            self._authorize_all()
            self._look("a ruling")

    def _add_column(self):
        self.site.alter("add if not exists channel text default 'shop'")

    def _widen_column(self):
        self.site.alter("alter units type bigint")

    def _outage(self):
        """The landing table is away for one run. That must be shown and told, until a run finds it again."""
        with inboxes.webhooks() as inbox, pytest.MonkeyPatch.context() as patch:
            patch.setenv("PARTITION_GATE_ALERTS_PLATFORM", f"http://{inbox.address}/platform")
            self.lab.sql("alter table source_events rename to away")
            assert self.site.command("run").exit_code in (1, 2), "law 7: a run with no landing table did not fail"
            self.lab.sql("alter table away rename to source_events")
            assert all(feed.get("fault") for feed in self.site.status()), "law 7: status does not show the outage"
            assert inbox.take(), "law 7: nobody was told of the outage"
        self._look("outage")

    def _declare(self, settings):
        self.settings = settings
        self.site.declare(settings)
        for referee in self.referees:
            referee.stir()
            referee.known.settings, referee.known.settings_changed = settings, True
            referee.known.overlaps.add(settings.overlap)

    def _run_every_way(self):
        if has_sensor := self.settings.sensor == "on":
            self._follow_sensor()
        for referee, step in self._take("schedule", self.site.schedule()):
            if has_sensor and not referee.hidden_from_sensor:
                referee.report("schedule", laws.nothing_changes(step, 6, "a schedule after the sensor's runs"))
        for referee, step in self._judge("run", "run"):
            if not referee.known.edited_by_hand:
                referee.report("run", laws.nothing_changes(step, 6, "a plain run after the schedule's"))
        for referee, step in self._judge("sweep", "sweep"):
            if not referee.known.disturbed:
                referee.report("sweep", laws.run_saw_what_was_loaded(step, referee.changed_at))
        self._read_status()
        self._check_current()

    def _follow_sensor(self):
        for _ in range(_MOST_RUNS_OF_A_SENSOR):
            if (request := self.site.sensor_request()) is None:
                return
            self._take("sensor", self.site.schedule(*request))
        pytest.fail(f"law 6: the sensor keeps asking for {request}")

    def _mend(self):
        """The producer delivers rightly, people type what `status` advises, and the gate runs, until it exits 0."""
        for _ in range(_MOST_ROUNDS_OF_MENDING):
            red = [number for number, referee in enumerate(self.referees) if referee.is_red]
            delivered = [number for number in red if _deliver_rightly(self.referees[number])]
            advised = [number for number in red if number not in delivered and self._follow_advice(number)]
            if not delivered and not advised:
                break
            self._load(delivered)
            self._judge("mending", "run")
            self._read_status(swept=False)
        for referee in self.referees:
            reasons = sorted({reason for incident in referee.incidents.values() for reason in incident["reasons"]})
            if referee.is_red:
                places = sorted({*referee.incidents, *referee.refused})
                referee.report("mending", [(5, f"there is no way out of {', '.join(reasons)}", places)])

    def _follow_advice(self, number):
        """`withdraw --undo` covers both feeds of a delivery, so it is typed once."""
        people, typed = self.people[number], set()
        for (feed, batch), incident in people.referee.incidents.items():
            is_done = batch in typed and ("WITHDRAWN" in incident["reasons"] or says_to_undo(incident))
            if not is_done and people.follow_advice(feed, batch, incident):
                typed.add(batch)
        return bool(typed)

    def _load(self, numbers):
        if numbers:
            self.site.load({number: self.referees[number].known.producer for number in numbers})

    def _judge(self, command, *arguments):
        return self._take(command, self.site.judge(*arguments))

    def _take(self, command, result):
        exit_code, report = result
        decisions = {batch["final_decision"] for batch in report["batches"]}
        refused = decisions - {"PUBLISH", "ADOPT"} or report["left_out"]
        assert exit_code == (1 if "UNKNOWN" in decisions else 20 if refused else 0), (command, exit_code, decisions)
        return self._look(command, self.site.by_history(report["batches"]))

    def _look(self, command, reports=None):
        views, publication_ids = self.site.views()
        for (feed, *row), publication_id in publication_ids.items() - self.publication_ids.items():
            assert publication_id > self.highest_ids[feed], f"{command}: _publication_id went back for {row}"
        self._remember(publication_ids)
        steps = []
        for number, (people, view) in enumerate(zip(self.people, views, strict=True)):
            taken_back, people.taken_back = frozenset(people.taken_back), set()
            steps.append(people.referee.see(command, view, reports and reports[number], taken_back))
        if self.narrated:
            print(narrate(self.referees[-1], steps[-1]))
        return list(zip(self.referees, steps, strict=True))

    def _take_as_given(self, numbers):
        views, publication_ids = self.site.views()
        self._remember(publication_ids)
        for number in numbers:
            self.referees[number].disturb(views[number])

    def _remember(self, publication_ids):
        self.publication_ids = publication_ids
        for (feed, *_), publication_id in publication_ids.items():
            self.highest_ids[feed] = max(self.highest_ids[feed], publication_id)

    def _read_status(self, *, swept=True):
        listed = []
        for feed in self.site.status():
            assert not feed.get("fault"), f"law 7: status shows an outage after a run that ended: {feed['fault']}"
            findings = defaultdict(list)
            for finding in feed["findings"]:
                findings[finding["batch_id"]].append(finding)
            listed += [one | {"feed": feed["feed"], "findings": findings[one["batch_id"]]} for one in feed["incidents"]]
        incidents = self.site.by_history(listed)
        for number, referee in enumerate(self.referees):
            referee.see_status(incidents[number], swept=swept)

    def _current(self):
        return sorted(self.site.select("_current_batch_id, batch_id, record_id", "published_batch_current"))

    def _check_current(self):
        """`_current` gives one complete batch, or under `overlap: replace` its whole day, or nothing."""
        table, current = PUBLISHED["source_events"], self._current()
        for batch_id in {row[0] for row in current}:
            length = len("2026-01-01") if self.settings.overlap == "replace" else None
            rows = self.site.select("_gate_batch_id, record_id", table)
            wanted = sorted((batch_id, *row) for row in rows if row[0] and row[0][:length] == batch_id[:length])
            assert current == wanted, f"law 1: the current view is not batch {batch_id} as it is published"
            states = {state for one, state in self.site.select("batch_id, state", f"{table}_status") if one == batch_id}
            assert not states & {"held", "waiting", "withdrawn"}, f"law 1: the current view gives {batch_id}, {states}"


def _names(settings, histories):
    today = now().date()
    weeks = {False: count(MOST_HISTORIES + 9, -1), True: count(MOST_HISTORIES * 2 + 30, -1)}
    return [
        Names(
            today - timedelta(weeks=next(weeks[history.old])),
            settings.batch == "date",
            {_ERASES[event]: f"{_ERASES[event]}{n}" for n, event in enumerate(history.events) if event in _ERASES},
        )
        for history in histories
    ]


def _deliver_rightly(referee):
    """Have the producer mend its wrong manifests and each batch that `status` lists. Say if anything changed."""
    producer = referee.known.producer
    before = producer.snapshot()
    for batch in sorted({*(batch for _, batch in referee.incidents), *producer.wrongly_declared()}):
        incidents = [incident for place, incident in referee.incidents.items() if place[1] == batch]
        findings = [finding for incident in incidents for finding in incident["findings"]]
        advice = [step["arguments"][:1] for incident in incidents for step in incident["next_steps"]]
        was = producer.snapshot()
        producer.deliver(batch)
        if producer.snapshot() != was or ["authorize"] in advice:
            continue
        taken = {one["tenant_id"] for one in findings if one["reason"] == "PARTITION_ALREADY_PUBLISHED"}
        if any("in a newer batch of every feed" in (one["detail"] or "") for one in findings):
            producer.resend()
        elif taken and referee.known.settings.overlap == "refuse":
            producer.give_up(batch, taken)
        elif taken or any(map(_is_for_a_smaller_count, findings)):
            # Only a new revision can say which batch is the newer, or state a count that no completion carries.
            producer.send_revision(batch, exact=True)
    if producer.snapshot() == before:
        return False
    referee.stir()
    return True


def _is_for_a_smaller_count(finding):
    """A partition that waits for the one that its rows moved to is no fault of the producer's."""
    has_rows = finding["reason"] == "ROWS_REMOVED" and finding["observed_row_count"]
    return has_rows and "rows have moved to" not in finding["detail"]
