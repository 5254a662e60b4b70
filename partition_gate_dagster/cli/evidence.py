"""The commands that look back: `verify`, `history` and `prune`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from partition_gate_dagster.cli.options import AsJson, Batch, DryRun, Place, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, print_table, progress_printer, say
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.text import counted


@with_place
def verify(
    place: Place,
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="The bundle's folder or URL.")],
    with_ledger: Annotated[
        bool,
        typer.Option("--against-ledger", help="Also check the recorded digest and the published rows in the database."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check an evidence bundle, and work its decisions out again.

    Exits 0 if it is intact and every batch is PUBLISH, 20 if it is intact with a refusal, 1 if it is damaged or
    incomplete.

    Example: partition-gate verify evidence/source_events/20260923T061500Z-5f2c9a1e
    """
    from partition_gate_dagster.cli.decisions import print_decisions
    from partition_gate_dagster.evidence.records import as_plain
    from partition_gate_dagster.evidence.verify import verify as verify_bundle

    result = verify_bundle(bundle)
    if place.feed and result.feed and place.feed != result.feed:
        raise UsageError(f"The bundle is of feed `{result.feed}`, not `{place.feed}`.")
    if with_ledger:
        from partition_gate_dagster.evidence.against_ledger import against_ledger
        from partition_gate_dagster.ledger.database import Database

        with Database(place.open().profile) as db:
            result = against_ledger(db, result)
    if as_json:
        print_json({"intact": not result.damage, **dict(result)}, default=as_plain)
    elif result.damage:
        say(plain("Damaged: ", "bold red"), bundle)
        for complaint in result.damage:
            say(f"  {complaint}")
    else:
        print_decisions(result.batches)
        say()
        word = ("Incomplete", "bold magenta") if result.exit_code == 1 else ("Intact", "bold green")
        say(plain(*word), f": gate run {result.gate_run_id}, digest {result.evidence_digest}")
        if result.audit_only:
            say("It was an audit, and published nothing.")
        if result.partitions_compared == 0:
            say("The ledger has the same digest. No published partition is this run's.")
        elif result.partitions_compared:
            rows = f"the rows of {counted(result.partitions_compared, 'published partition')} are the judged ones"
            say(f"The ledger has the same digest, and {rows}.")
    raise typer.Exit(result.exit_code)


@with_place
def history(place: Place, batch: Batch, as_json: AsJson = False) -> None:
    """Tell a batch's story: its runs, authorizations, waivers, publications, withdrawals and erasures.

    Example: partition-gate history --batch 2026-09-23
    """
    from partition_gate_dagster.ledger.open_ledger import reading

    with reading(place.open(), place.feed) as (db, recorded):
        rows = db.rows("reporting/history.sql", feed=recorded.name, batch_id=batch)
    events = [{"happened_at": row["happened_at"], "event": row["event"], **row["facts"]} for row in rows]
    if as_json:
        print_json({"feed": recorded.name, "batch_id": batch, "events": events})
    elif not events:
        say(f"The ledger has nothing on batch {batch} of {recorded.name}.")
    else:
        print_table(
            ["when (UTC)", "event", "what", "gate run"],
            [[f"{e['happened_at']:%Y-%m-%d %H:%M:%S}", e["event"], _told(e), e.get("gate_run_id")] for e in events],
        )


def _told(event: dict[str, Any]) -> str:
    from partition_gate_dagster.reporting.wording import tenants

    signed = f" by {event['by']} (role {event['database_role']}): {event['reason']}" if event.get("by") else ""
    match event["event"]:
        case "judged":
            found = [f"{count} {reason}" for reason, count in event["findings"].items()] + event["problems"]
            audit = " (audit only)" if event["audit_only"] else ""
            found += ["its detail and evidence were pruned"] if event["pruned"] else []
            return f"{event['final_decision']}{audit}" + (signed or (f": {', '.join(found)}" if found else ""))
        case "authorized":
            return f"revision {event['manifest_revision']}" + (signed or f", {event['method']}")
        case "extended":
            return f"{counted(event['partitions_added'], 'partition')} added to revision {event['manifest_revision']}"
        case "published" | "withdrawn":
            return f"publication {event['publication_id']}: {_changes(event)}"
        case "withdrawal":
            return f"{counted(event['row_count'], 'row')} of {tenants(event['tenant_ids']) or 'no tenant'}{signed}"
        case "withdrawal lifted":
            return f"for {tenants(event['tenant_ids']) or 'no tenant'}{signed}"
        case "erasure":
            return f"tenant {event['tenant_id']}{signed}"
    return f"waiver {event['waiver_id']}{signed}"


def _changes(event: dict[str, Any]) -> str:
    written = f"{counted(event['rows_written'], 'row')} in {counted(event['partitions_written'], 'partition')} written"
    totals = ", ".join(f"{name} {total}" for name, total in event["totals"].items())
    facts = []
    if event["partitions_written"] or event["event"] == "published":
        facts.append(written + (f" ({totals})" if totals else ""))
    if event["partitions_withdrawn"]:
        facts.append(f"{counted(event['partitions_withdrawn'], 'partition')} withdrawn")
    if event["rows_removed"]:
        facts.append(f"{counted(event['rows_removed'], 'row')} removed")
    return ", ".join(facts) + (f"; cause: {', '.join(event['causes'])}" if event["causes"] else "")


@with_place
def prune(
    place: Place,
    older_than: Annotated[str, typer.Option("--older-than", metavar="DURATION", help="Such as 90d.")],
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete the ledger's detail and the bundles of old runs on which nothing rests. No published row is removed.

    Example: partition-gate prune --older-than 90d --dry-run
    """
    from partition_gate_dagster.durations import parse_duration
    from partition_gate_dagster.operations.prune import prune as prune_runs

    try:
        age = parse_duration(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}.") from None
    project = place.open()
    done = prune_runs(project, project.feed(place.feed), age, dry_run=dry_run, progress=progress_printer())
    if as_json:
        print_json(asdict(done))
        return
    say(f"{'Would prune' if dry_run else 'Pruned'} the detail and bundles of {counted(len(done.gate_run_ids), 'run')}.")
    if done.runs_kept:
        say(f"Kept {counted(done.runs_kept, 'older run')} on which a publication, authorization or open finding rests.")


def register(app: typer.Typer) -> None:
    for command in (verify, history, prune):
        app.command()(command)
