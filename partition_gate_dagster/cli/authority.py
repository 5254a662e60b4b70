"""The commands that put a name to something: `authorize`, `waive` and `approve`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from partition_gate_dagster.cli.options import (
    AsJson,
    Batch,
    By,
    FromDate,
    OneDate,
    Place,
    Reason,
    Tenants,
    ToDate,
    date_span,
    with_place,
)
from partition_gate_dagster.cli.terminal import coloured, plain, print_json, print_table, progress_printer, say
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from partition_gate_dagster.evidence.records import Waiver


WholeDelivery = Annotated[bool, typer.Option("--delivery", help="Do so in every feed of this feed's delivery.")]


@with_place
def authorize(
    place: Place,
    by: By,
    reason: Reason,
    batch: Annotated[str | None, typer.Option("--batch", metavar="BATCH", help="The batch's id.")] = None,
    first: FromDate = None,
    last: ToDate = None,
    revision: Annotated[
        str | None, typer.Option("--revision", metavar="REVISION", help="The manifest's revision, if it has several.")
    ] = None,
    delivery: WholeDelivery = False,
    as_json: AsJson = False,
) -> None:
    """Authorize a revision of a batch's manifest as it now stands; or of every batch that declares these dates.

    A batch whose manifest has gone, and of which nothing has landed, is cancelled.

    Example: partition-gate authorize --batch 2026-09-23 --revision r2 --by billing --reason "tenant_c has left"
    """
    from partition_gate_dagster.operations.authorize import authorize_all

    dates = date_span(first, last)
    if (batch is None) == (dates is None):
        raise UsageError("`authorize` needs either --batch, or --from and --to.")
    opened = place.open()
    feed = opened.feed(place.feed)
    feeds = list(opened.delivery_of(feed)) if delivery else [feed]
    done = authorize_all(opened, feeds, [] if batch is None else [batch], dates, revision, by, reason)
    if as_json:
        print_json({"authorizations": done} if dates or delivery else done[0])
        return
    for name in dict.fromkeys(one["feed"] for one in done):
        _print_authorized([one for one in done if one["feed"] == name], f"{name}: " if delivery else "")
    named = [] if batch is None or any(one["cancelled"] for one in done) else ["--batch", batch]
    say("Next: ", plain(place.command("run", *named), "bold"))


def _print_authorized(done: list[dict[str, Any]], prefix: str) -> None:
    by, authorized = done[0]["authorized_by"], [one for one in done if not one["cancelled"]]
    partitions, rows = (sum(one[name] for one in authorized) for name in ("partition_count", "expected_row_count"))
    size = f"{counted(partitions, 'partition')}, {counted(rows, 'row')} declared"
    if len(authorized) == 1:
        revision, batch = authorized[0]["manifest_revision"], authorized[0]["batch_id"]
        say(f"{prefix}Revision {revision} of batch {batch} is authorized by {by}: {size}.")
    elif authorized:
        say(f"{prefix}The manifests of {counted(len(authorized), 'batch')} are authorized by {by}: {size}.")
    for one in done:
        if one["cancelled"]:
            say(f"{prefix}Batch {one['batch_id']} has no manifest any more, and is cancelled by {by}. It owes nothing.")


@with_place
def waive(
    place: Place,
    batch: Batch = "",
    tenant: Tenants = None,
    business_date: OneDate = None,
    by: By = "",
    reason: Reason = "",
    expires: Annotated[
        str, typer.Option("--expires", metavar="WHEN", help="A duration (90s, 24h) or a timestamp.")
    ] = "",
    delivery: WholeDelivery = False,
    listing: Annotated[bool, typer.Option("--list", help="List the waivers in force instead.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --list: also those that have ended.")] = False,
    revoke: Annotated[int | None, typer.Option("--revoke", metavar="ID", help="End this waiver instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Accept a batch's present findings for a time; or list or revoke waivers.

    Example: partition-gate waive --batch 2026-09-23 --tenant tenant_c --by finance --reason outage --expires 24h
    """
    from partition_gate_dagster.cli.decisions import print_findings
    from partition_gate_dagster.ledger.open_ledger import reading
    from partition_gate_dagster.operations import waive as waivers

    if listing or everything:
        with reading(place.open(), place.feed) as (db, recorded):
            found = waivers.list_waivers(db, recorded.name)
        _print_waivers([w for w in found if (everything or w.state == "active") and batch in ("", w.batch_id)], as_json)
        return
    needed = {"--by": by, "--reason": reason} | ({"--batch": batch, "--expires": expires} if revoke is None else {})
    if missing := [flag for flag, value in needed.items() if not value]:
        raise UsageError(f"`waive` needs {', '.join(missing)}. See `partition-gate waive --help`.")
    opened = place.open()
    feed = opened.feed(place.feed)
    if revoke is None:
        feeds = list(opened.delivery_of(feed)) if delivery else [feed]
        selection = waivers.Selection(batch, tenant or (), business_date)
        done = waivers.waive_all(
            opened, feeds, selection, by=by, reason=reason, expires=expires, progress=progress_printer()
        )
    elif delivery:
        raise UsageError("A waiver belongs to one feed, so --revoke does not take --delivery. Revoke each by its id.")
    else:
        done = {feed.name: waivers.revoke_waiver(opened, feed, revoke, by, reason)}
    if as_json:
        listed = [{"feed": name} | waiver.model_dump(mode="json") for name, waiver in done.items()]
        print_json({"waivers": listed} if delivery else listed[0])
        return
    for name, waiver in done.items():
        if revoke is None:
            until = f"{waiver.expires_at:%Y-%m-%d %H:%M:%S} UTC"
            say(f"{name}: " if delivery else "", f"Waiver {waiver.waiver_id} by {by} accepts, until {until}:")
        else:
            say(f"Waiver {revoke} is revoked. Published rows stay, and these findings are open again:")
        print_findings(waiver.findings)
    say("Next: ", plain(place.command("run", "--batch", waiver.batch_id), "bold"))


@with_place
def approve(place: Place, as_json: AsJson = False) -> None:
    """Write a baseline of the feed's versions, rules and settings, to be committed.

    From then on, a run that differs from it is UNKNOWN.

    Example: partition-gate approve --feed source_events
    """
    from partition_gate_dagster.project import baseline, dbt_package

    opened = place.open()
    chosen = opened.feed(place.feed)
    dbt_package.require_in_step(opened.directory)
    path = baseline.approve(opened, chosen)
    if as_json:
        print_json({"feed": chosen.name, "baseline": str(path)})
    else:
        say(f"Wrote {path}. Review and commit it.")


def _print_waivers(waivers: list["Waiver"], as_json: bool) -> None:
    if as_json:
        print_json({"waivers": [waiver.model_dump(mode="json") for waiver in waivers]})
    elif not waivers:
        say("No waivers.")
    else:
        print_table(
            ["waiver", "state", "batch", "findings", "by", "reason", "until (UTC)"],
            [
                [
                    str(waiver.waiver_id),
                    coloured(waiver.state),
                    waiver.batch_id,
                    len(waiver.findings),
                    waiver.waived_by,
                    waiver.reason,
                    f"{waiver.revoked_at or waiver.expires_at:%Y-%m-%d %H:%M:%S}",
                ]
                for waiver in waivers
            ],
        )


def register(app: typer.Typer) -> None:
    for command in (authorize, waive, approve):
        app.command()(command)
