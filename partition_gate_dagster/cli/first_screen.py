"""What `status` prints of several feeds: a line a feed, the worst first, and then what to do."""

from dataclasses import replace

from partition_gate_dagster.cli.options import Place
from partition_gate_dagster.cli.overview import say_wrapped
from partition_gate_dagster.cli.terminal import coloured, plain, print_table, say
from partition_gate_dagster.reporting.summary import FeedSummary, Summary
from partition_gate_dagster.reporting.troubles import Action
from partition_gate_dagster.text import counted

_MOST_ENTRIES = 5


def print_first_screen(summary: Summary, place: Place, *, only_failing: bool) -> None:
    place = replace(place, feed=None)
    say(plain(summary.headline, "bold"))
    if not (listed := summary.failing if only_failing else summary.feeds):
        return
    say()
    print_table(["feed", "state", "partitions", "why", "last run (UTC)"], map(_line, listed))
    if causes := summary.causes:
        say()
        for cause in causes[:_MOST_ENTRIES]:
            say_wrapped(cause, style="magenta")
        _print_rest(len(causes), "cause")
    if summary.mending:
        _print_action(summary.mending, place)
    groups = summary.groups
    for group in groups[:_MOST_ENTRIES]:
        say()
        say_wrapped(group.headline, style="bold")
        for action in group.actions[:_MOST_ENTRIES]:
            _print_action(action, place)
        _print_rest(len(group.actions), "action")
    _print_rest(len(groups), "group")
    say()
    say("For one feed's grid and findings: ", plain(place.command("status", "--feed", listed[0].feed.name), "bold"))


def _line(one: FeedSummary) -> list[object]:
    last_run = one.last_run_at and f"{one.last_run_at:%Y-%m-%d %H:%M}"
    return [one.feed.name, coloured(one.state), one.partitions, one.why, last_run]


def _print_action(action: Action, place: Place) -> None:
    say_wrapped(action.headline, indent=2)
    for step in action.steps:
        say(f"    {step.advice} ", plain(place.command(*step.arguments), "bold"))


def _print_rest(total: int, noun: str) -> None:
    if total > _MOST_ENTRIES:
        say_wrapped(f"and {counted(total - _MOST_ENTRIES, f'more {noun}')}, shown with --feed", indent=2, style="dim")
