"""The HTML report. What is left out for one tenant is left out here, so it is not merely hidden in the file."""

import base64
import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import arrival_chart, faults, wording
from partition_gate_dagster.reporting.advice import who_must_act
from partition_gate_dagster.reporting.deliveries import Delivery, by_date, latest_first, read_deliveries
from partition_gate_dagster.reporting.incidents import OpenFinding, incidents, open_findings
from partition_gate_dagster.reporting.partitions import Grid, Mark
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.take_backs import standing_take_backs
from partition_gate_dagster.text import counted, printable

MOST_PARTITIONS = 1_000_000
_MOST_ROWS = 500
_ASSETS = Path(__file__).parent / "page_assets"
_GLYPHS = dict(zip(Mark, ("?", "\N{MULTIPLICATION SIGN}", "=", "-", "w", "~", "a", "·", "s"), strict=True))


def render_page(db: Database, feed: RecordedFeed, scope: Scope) -> tuple[str, Grid]:
    if (size := db.value("reporting/count_partitions", feed=feed.name, scope=scope)) > MOST_PARTITIONS:
        raise UsageError(
            f"A report holds at most {MOST_PARTITIONS:,} partitions, and this selection has {size:,}. "
            "Narrow it with --from, --to or --tenant."
        )
    deliveries, grid = read_deliveries(db, feed.name, scope)
    if unknown := [tenant for tenant in scope.tenants if tenant not in deliveries]:
        raise UsageError(
            f"The gate has judged no partition of tenant `{unknown[0]}` in this selection of feed `{feed.name}`. "
            "Check the spelling and the dates."
        )
    [activity] = db.rows("reporting/activity", feed=feed.name)
    now = activity["read_at"].timestamp()
    days = by_date(deliveries, now)
    due = sum(day.due for day in days.values())
    script = (_ASSETS / "heat_map.js").read_text(encoding="utf-8")
    html = (
        _templates()
        .get_template("report.html")
        .render(
            feed=feed,
            scope=scope,
            grid=grid,
            due=due,
            on_time=due - sum(day.late + day.outstanding for day in days.values()),
            chart=arrival_chart.lay_out(grid.dates, days),
            ranking=latest_first(deliveries, now),
            heat_map=_heat_map(grid, deliveries, _batches(db, feed, scope)),
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **activity,
            **_troubles(db, feed, scope),
        )
    )
    return html, grid


def _troubles(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, Any]:
    """In a tenant's report, drop every free text that is about more than that tenant: it may name another."""
    findings, total = open_findings(db, feed, scope, most=_MOST_ROWS)
    waivers = db.rows("reporting/active_waivers", feed=feed.name, scope=scope)
    take_backs = standing_take_backs(db, feed.name, scope)
    if scope.tenants:
        take_backs = [one if one.only_in_scope else replace(one, reason="") for one in take_backs]
        findings = [replace(finding, detail=None) if _is_about_others(finding) else finding for finding in findings]
        waivers = [waiver if waiver["only_in_scope"] else waiver | {"reason": ""} for waiver in waivers]
    held = [] if scope.tenants else incidents(db, feed, scope)
    return {
        "incidents": held,
        "findings": findings,
        "finding_count": total,
        "waivers": waivers,
        "take_backs": take_backs,
    }


def _is_about_others(finding: OpenFinding) -> bool:
    return finding.tenant_id is None or finding.reason == "PARTITION_ALREADY_PUBLISHED"


def _batches(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, list[str | None]]:
    """Map each batch to its gate run and evidence. A bundle holds every tenant, so a tenant's report has no link."""
    batches = {}
    for row in db.rows("reporting/batch_evidence", feed=feed.name):
        evidence = None if scope.tenants else row["evidence"]
        batches[row["batch_id"]] = [row["gate_run_id"], evidence, _link(evidence)]
    return batches


def _link(evidence: str | None) -> str | None:
    if evidence and Path(evidence).is_absolute():
        return Path(evidence).as_uri()
    return evidence if evidence and evidence.startswith(("https://", "http://", "file://", "s3://", "gs://")) else None


def _heat_map(
    grid: Grid, deliveries: Mapping[str, Sequence[Delivery]], batches: Mapping[str, list[str | None]]
) -> dict[str, Any]:
    """Pack the cells for heat_map.js. What repeats is listed once, and cells give its position."""
    columns = {day.toordinal(): index for index, day in enumerate(grid.dates)}
    batch_ids: dict[Any, int] = {}
    deadlines: dict[Any, int] = {}
    reasons: dict[Any, int] = {}

    def position(listed: dict[Any, int], value: Hashable) -> int:
        return listed.setdefault(value, len(listed))

    def packed(one: Delivery) -> list[int | str | None]:
        return [
            columns[one.day],
            one.mark,
            position(batch_ids, one.batch_id),
            one.declared,
            one.landed,
            position(deadlines, one.deadline),
            None if one.arrived is None else one.arrived - (one.deadline or 0),
            position(reasons, (tuple(one.reasons), tuple(one.batch_reasons))),
            *([printable(wording.totals(one.declared_totals, one.landed_totals))] if one.declared_totals else []),
        ]

    tenants = [[printable(tenant), [packed(one) for one in deliveries[tenant]]] for tenant in grid.rows]
    return {
        "marks": [[mark.word, _GLYPHS[mark], mark.meaning] for mark in Mark],
        "dates": [day.isoformat() for day in grid.dates],
        "tenants": tenants,
        "batches": [[printable(batch_id), *batches[batch_id]] for batch_id in batch_ids],
        "deadlines": list(deadlines),
        "reasons": list(reasons),
        "meanings": {code: wording.explained(code) for pair in reasons for code in chain(*pair)},
    }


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
    templates.globals.update(wording=wording, faults=faults, who_must_act=who_must_act, most_rows=_MOST_ROWS)
    return templates
