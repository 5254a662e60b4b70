"""The HTML report: one feed's page, or a first page with the pages of several feeds behind it."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import arrival_chart, faults, heat_map, wording
from partition_gate_dagster.reporting.advice import who_must_act
from partition_gate_dagster.reporting.deliveries import by_date, latest_first, read_deliveries
from partition_gate_dagster.reporting.incidents import incidents, open_findings
from partition_gate_dagster.reporting.partitions import Grid
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.summary import summarize
from partition_gate_dagster.reporting.take_backs import erasures, standing_take_backs
from partition_gate_dagster.reporting.tenant_view import tenant_records
from partition_gate_dagster.text import counted, printable

MOST_PARTITIONS = 1_000_000
_MOST_ROWS = 500
_ASSETS = Path(__file__).parent / "page_assets"


def render_report(
    db: Database, feeds: Sequence[RecordedFeed], scope: Scope, command: Callable[..., str]
) -> tuple[str, list[Grid]]:
    """`command` writes a command line from its arguments. A report for tenants is of one feed."""
    size = sum(db.value("reporting/count_partitions.sql", feed=feed.name, scope=scope) for feed in feeds)
    if size > MOST_PARTITIONS:
        raise UsageError(
            f"A report holds at most {MOST_PARTITIONS:,} partitions, and this selection has {size:,}. "
            "Narrow it with --from, --to, --feed or --tenant."
        )
    pages = [_feed_page(db, feed, scope) for feed in feeds]
    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in ("heat_map.js", "pages.js"))
    html = (
        _templates()
        .get_template("report.html")
        .render(
            pages=pages,
            summary=summarize(db, feeds, scope) if len(feeds) > 1 else None,
            command=command,
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    return html, [page["grid"] for page in pages]


def _feed_page(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, Any]:
    """Gather all that the page may show. What a tenant may not see is left out here, and so is not in the file."""
    deliveries, grid = read_deliveries(db, feed.name, scope)
    erased = {tenant: one.happened_at for tenant, one in erasures(db, feed.name).items() if tenant in scope.tenants}
    if unknown := [tenant for tenant in scope.tenants if tenant not in deliveries and tenant not in erased]:
        raise UsageError(
            f"The gate has judged no partition of tenant `{unknown[0]}` in this selection of feed `{feed.name}`. "
            "Check the spelling and the dates."
        )
    [activity] = db.rows("reporting/activity.sql", feed=feed.name)
    stoppage = faults.stoppage(db, feed, activity["last_run_at"])
    now = activity["read_at"].timestamp()
    days = by_date(deliveries, now)
    due = sum(day.due for day in days.values())
    return {
        "name": feed.name,
        "tenants": scope.tenants,
        "erased": erased,
        "not_judged": stoppage and stoppage.headline,
        "cause": stoppage.cause if stoppage and not scope.tenants else "",
        "grid": grid,
        "due": due,
        "on_time": due - sum(day.late + day.outstanding for day in days.values()),
        "chart": arrival_chart.lay_out(grid.dates, days),
        "ranking": latest_first(deliveries, now),
        "heat_map": heat_map.pack(grid, deliveries, _batches(db, feed, scope)),
        **activity,
        **(tenant_records(db, feed, scope, deliveries) if scope.tenants else _all_records(db, feed, scope)),
    }


def _all_records(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, Any]:
    findings, total = open_findings(db, feed, scope, most=_MOST_ROWS)
    held = incidents(db, feed, scope)
    return {
        "incidents": [(one, who_must_act(one.decision, one.reasons, feed.owners)) for one in held],
        "findings": [vars(one) | {"tenant_id": one.subject, "note": wording.note(one)} for one in findings],
        "finding_count": total,
        "waivers": db.rows("reporting/active_waivers.sql", feed=feed.name, scope=scope),
        "take_backs": standing_take_backs(db, feed.name, scope),
    }


def _batches(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, list[str | None]]:
    """A tenant sees only the gate run's id: a bundle holds every tenant, and a batch's id may name one."""
    rows = db.rows("reporting/batch_evidence.sql", feed=feed.name)
    if scope.tenants:
        return {row["batch_id"]: [None, row["gate_run_id"], None, None] for row in rows}
    return {
        row["batch_id"]: [printable(row["batch_id"]), row["gate_run_id"], row["evidence"], _link(row["evidence"])]
        for row in rows
    }


def _link(evidence: str | None) -> str | None:
    if evidence and Path(evidence).is_absolute():
        return Path(evidence).as_uri()
    return evidence if evidence and evidence.startswith(("https://", "http://", "file://", "s3://", "gs://")) else None


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(
        printable=printable,
        counted=counted,
        link=_link,
        number=lambda value: "" if value is None else f"{value:,}",
        utc=lambda moment: f"{moment:%Y-%m-%d %H:%M} UTC",
    )
    templates.globals.update(wording=wording, most_rows=_MOST_ROWS)
    return templates
