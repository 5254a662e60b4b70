"""The `alerts` command."""

from collections import defaultdict
from dataclasses import asdict
from typing import Annotated

import typer

from partition_gate_dagster.cli.options import AsJson, Place, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, print_table, progress_printer, say
from partition_gate_dagster.errors import UsageError


@with_place
def alerts(
    place: Place,
    test: Annotated[bool, typer.Option("--test", help="Send a test message to every destination instead.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Send now what has failed, even if it was given up.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show where each owner is alerted, and send what has not been told yet.

    Every run does the same when it ends. Exits 1 if a message could not be sent.

    Example: partition-gate alerts --test
    """
    from partition_gate_dagster.alerts import delivery, destinations, messages, sending
    from partition_gate_dagster.evidence.records import Decision
    from partition_gate_dagster.ledger.open_ledger import reading_feeds

    variables = destinations.configured()
    if not variables:
        raise UsageError(
            f"No alert destination is set. Put a webhook's or an Apprise URL in {destinations.VARIABLE}, "
            f"or in {destinations.variable_of('producer')} and the like."
        )
    opened = place.open()
    with reading_feeds(opened, place.feeds) as (_, feeds):
        roles = sorted({decision.must_act for decision in Decision if decision.must_act}, reverse=True)
    routes, attempts = [], []
    for recorded in feeds:
        served = defaultdict(list)
        for role in roles:
            found = destinations.route(role, recorded.owners, variables)
            routes.append({"feed": recorded.name, "role": role, "destinations": [to.name for to in found]})
            for destination in found:
                served[destination].append(role)
        if test:
            attempts += [delivery.attempt(to, messages.trial(recorded.name, whose)) for to, whose in served.items()]
    if not test:
        attempts = sending.send_alerts(opened, [one.name for one in feeds], progress_printer(), retry=retry)
    if as_json:
        print_json({"routes": routes, "attempts": [asdict(attempt) for attempt in attempts]})
    else:
        nobody = plain("nobody is told", "yellow")
        rows = [[route["feed"], route["role"], ", ".join(route["destinations"]) or nobody] for route in routes]
        print_table(["feed", "owner", "destinations"], rows)
        say()
        for attempt in attempts if test else ():
            say(plain(attempt, "red" if attempt.error else ""))
        failed = sum(attempt.error is not None for attempt in attempts)
        say(f"{len(attempts) - failed} sent, {failed} failed." if attempts else "Nothing was sent.")
    raise typer.Exit(1 if any(attempt.error for attempt in attempts) else 0)
