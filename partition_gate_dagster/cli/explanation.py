"""What `status` prints of one partition: how it stands in each of its batches, why, and the next command."""

from contextlib import suppress
from datetime import datetime

from partition_gate_dagster.cli.grid import LOOKS
from partition_gate_dagster.cli.options import Place
from partition_gate_dagster.cli.overview import (
    MOST_ROWS,
    print_advice,
    print_open_findings,
    print_stoppage,
    print_take_backs,
    say_wrapped,
)
from partition_gate_dagster.cli.terminal import plain, say
from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.incidents import incidents, open_findings
from partition_gate_dagster.reporting.partitions import Mark, read_partitions
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.take_backs import standing_take_backs
from partition_gate_dagster.text import counted


def print_explanation(db: Database, feed: RecordedFeed, scope: Scope, place: Place) -> None:
    [tenant], day = scope.tenants, str(scope.first)
    print_stoppage(db, feed, place)
    parts = read_partitions(db, feed.name, scope)
    subject = (plain(feed.name, "bold"), f", {tenant}, {day}: ")
    if not parts and standing_take_backs(db, feed.name, scope):
        say(*subject, "erased.")
        print_take_backs(db, feed, scope)
        return
    if not parts:
        say(*subject, "in no batch that the gate has judged.")
        say("Check the tenant's spelling. If it has been declared or has landed since the last run:")
        say(plain(f"    {place.command('run', '--from', day, '--to', day)}", "bold"))
        return
    worst = Mark(parts[0]["mark"])
    say(*subject, plain(worst.meaning, LOOKS[worst][1]))
    for part in parts[:MOST_ROWS]:
        say()
        _print_part(part, feed)
    if len(parts) > MOST_ROWS:
        say(f"and {counted(len(parts) - MOST_ROWS, 'more batch')}; --json lists them all")
    for waiver in db.rows("reporting/active_waivers.sql", feed=feed.name, scope=scope):
        say()
        say_wrapped(
            f"Waiver {waiver['waiver_id']} by {waiver['waived_by']} accepts {', '.join(waiver['reasons'])} until "
            f"{waiver['expires_at']:%Y-%m-%d %H:%M} UTC: {waiver['reason']}"
        )
    print_take_backs(db, feed, scope)
    held_in = {
        part["batch_id"]
        for part in parts
        if part["state"] in ("held", "withdrawn") or part["final_decision"] == "UNKNOWN"
    }
    holding = [incident for incident in incidents(db, feed, scope) if incident.batch_id in held_in]
    if not holding:
        say()
        advice, command = {
            Mark.WAITING: ("When it has arrived, or to publish it:", "run"),
            Mark.WITHDRAWN: ("Once it is corrected, or its withdrawal is lifted:", "run"),
        }.get(worst, ("For its batch's history:", "history"))
        say(advice)
        say(plain(f"    {place.command(command, '--batch', parts[0]['batch_id'])}", "bold"))
        return
    # A partition with no finding of its own is explained by the rest of its batch.
    whose = scope if worst is Mark.FAILED else Scope()
    print_open_findings(*open_findings(db, feed, whose, batch_ids=held_in, most=MOST_ROWS))
    print_advice(holding, feed, place)
    if worst is Mark.FAILED and holding[0].decision is Decision.RECOVER:
        selection = ["--batch", parts[0]["batch_id"], "--tenant", tenant, "--date", day]
        waive = place.command("waive", *selection, "--by", "NAME", "--reason", "TEXT", "--expires", "24h")
        say("  If the consumer can do without it, waive it before that run:")
        say(plain(f"    {waive}", "bold"))


def _print_part(part: Row, feed: RecordedFeed) -> None:
    published = part["published_at"] and (
        f"{counted(part['published_row_count'], 'row')} in {feed.published_relation}, "
        f"since {wording.moment(part['published_at'])}"
    )
    revision = f", revision {part['manifest_revision']}" if part["manifest_revision"] else ""
    facts = [
        ("batch", f"{part['batch_id']}{revision}"),
        ("state", part["state"]),
        ("rows", wording.counts(part["expected_row_count"], part["observed_row_count"])),
        ("size", wording.usual(part["usual_row_count"])),
        ("totals", wording.totals(part["declared_totals"], part["observed_totals"])),
        ("deadline", part["delivery_deadline"] and wording.moment(part["delivery_deadline"])),
        ("arrived", part["arrived_at"] and _arrival(part["arrived_at"], part["delivery_deadline"])),
        *(("finding", wording.explained(reason)) for reason in part["reasons"]),
        *(("its batch", wording.explained(reason)) for reason in part["batch_reasons"]),
        ("published", published or "nothing"),
        ("judged", f"{wording.moment(part['judged_at'])}: {wording.decided(part['final_decision'])}"),
        ("evidence", part["evidence"]),
    ]
    for label, fact in facts:
        if fact:
            say(plain(f"  {label:<10} ", "dim"), fact)


def _arrival(arrived_at: str, deadline: str | None) -> str:
    # Either time may be `infinity`.
    with suppress(ValueError):
        late = datetime.fromisoformat(arrived_at) - datetime.fromisoformat(deadline or "")
        return f"{wording.moment(arrived_at)}, {wording.against_deadline(late.total_seconds())}"
    return wording.moment(arrived_at)
