"""The checker plays what it claims to, and each of its laws can fail. These tests need no database."""

from itertools import combinations, product

import pytest

from tests.laws import laws, scripts
from tests.laws.events import OWN, SHARED, History, parse
from tests.laws.failures import describe
from tests.laws.knowledge import Partition, Status, View
from tests.laws.referee import Fault, Referee
from tests.laws.settings import CHOICES, Settings, all_pairs, mixes, values_of

A, B = (Partition("source_events", "first", tenant) for tenant in "ab")


def test_every_two_setting_values_meet_in_some_mix():
    assert {pair for mix in mixes() for pair in combinations(values_of(mix), 2)} == all_pairs()


def test_every_sequence_of_three_events_that_can_always_happen_is_played():
    played = {one.without_waits().events for script in scripts.every_sequence() for one in script.histories}
    played = {tuple(event for event in events if event != "wait") for events in played}
    always = ("correct", "authorize", "withdraw", *scripts.LIFE_OF_A_FEED)
    assert {events for length in range(4) for events in product(always, repeat=length)} <= played
    assert {("withdraw", "restore_ledger", "undo"), ("lose_row", "waive", "revoke")} <= played


def test_every_event_is_played_and_the_sample_has_every_setting_value():
    assert {event for one in scripts.everything() for history in one.histories for event in history.events} >= {
        *OWN,
        *SHARED,
    }
    sampled = {value for script in scripts.sample() for value in values_of(script.settings)}
    assert sampled == {(name, value) for name, values in CHOICES.items() for value in values}


def test_a_failure_gives_the_shortest_history_in_a_form_that_can_be_played():
    settings, short = Settings(counts="at_least"), History("whole", ("withdraw", "late_row"), old=True)
    long = short._replace(events=("withdraw", "authorize", "late_row"))
    told = describe(settings, [Fault(3, "withdrawn rows are published", one, "run", "a") for one in (long, short)])
    assert "authorize" not in told
    assert parse(told.split("'")[1]) == (settings, short)


def report(decision="PUBLISH", feeds=("source_events",)):
    publication = {"rows_removed": 9}
    one = {"manifest_verdict": "pass", "manifest_revision": "r1", "findings": [], "publication": publication}
    return {(feed, "first"): one | {"final_decision": decision} for feed in feeds}


def as_landed(referee, *partitions):
    rows = {partition: referee.known.landed(partition) for partition in partitions}
    status = {partition: Status("published", "PUBLISH", len(rows[partition])) for partition in rows}
    return View({partition: rows[partition] for partition in rows if rows[partition]}, status)


def published(**settings):
    """Return a referee that has seen a whole batch go out, and found nothing wrong."""
    referee = Referee(Settings(**settings), History("whole"))
    referee.known.producer.whole()
    feeds = referee.known.settings.feeds
    partitions = [one._replace(feed=feed) for one in (A, B) for feed in feeds]
    referee.see("run", as_landed(referee, *partitions), report(feeds=feeds))
    referee.see_status({}, swept=True)
    assert not referee.faults
    referee.stir()
    return referee


def broken(referee):
    return {(fault.law, fault.what) for fault in referee.faults}


@pytest.mark.parametrize("event", ["lose_row", "late_row", "repeat_key", "blank_line", "stray_tenant"])
def test_law_1_fails_on_a_false_publish(event):
    referee = published()
    getattr(referee.known.producer, event)()
    referee.see("run", referee.view, report())
    assert broken(referee) == {(1, "PUBLISH is reported of a partition that does not hold verified rows")}


def test_law_2_fails_when_rows_follow_a_deletion_that_nobody_stated():
    referee = published(counts="unknown")
    referee.known.producer.half_load()
    referee.known.producer.parts()[0].completions.clear()
    referee.see("run", as_landed(referee, A, B), report())
    assert broken(referee) == {(2, "rows left with no cause")}


def test_law_3_fails_when_withdrawn_rows_or_an_erased_tenant_are_published():
    referee = published()
    referee.known.withdrawn[A], referee.known.erased = {referee.view.of(A)}, {"b"}
    referee.see("run", referee.view)
    assert broken(referee) == {(3, "withdrawn rows are published"), (3, "an erased tenant has rows")}


def test_law_4_fails_when_one_table_of_a_delivery_goes_out_alone():
    referee = Referee(Settings(delivery="on"), History("whole"))
    referee.known.producer.whole()
    referee.see("run", as_landed(referee, A, B), report())
    assert broken(referee) == {(4, "one table of a delivery holds a batch that the other does not")}


def test_law_5_fails_when_a_purge_raises_an_alarm():
    referee = published()
    referee.known.producer.purge_rows()
    referee.see_status({("source_events", "first"): {}}, swept=True)
    assert broken(referee) == {(5, "a purge raised an alarm")}


def test_law_6_fails_when_only_a_sweep_sees_a_correction():
    referee = published()
    referee.known.producer.correct()
    step = referee.see("sweep", as_landed(referee, A, B), report())
    assert [law for law, *_ in laws.run_saw_what_was_loaded(step, referee.changed_at)] == [6]


def test_law_7_fails_when_rows_vanish_inside_their_retention_and_status_is_silent():
    referee = published(landing_retention="on")
    referee.known.producer.purge_rows()
    referee.see_status({}, swept=True)
    assert {law for law, _ in broken(referee)} == {7}
