"""How a reconciliation, a repair and an audit are shown."""

from datetime import timedelta
from typing import TYPE_CHECKING

from partition_gate_dagster.cli.terminal import plain, print_table, say
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from partition_gate_dagster.incremental_audit.report import Report
    from partition_gate_dagster.late_rows.reconciliation import Reconciliation
    from partition_gate_dagster.late_rows.repair import Repair

_DATES_SHOWN = 31
_STYLES = {"safe": "green", "unsafe": "bold red", "unknown": "magenta"}
_OUTCOME_STYLES = {"equal": "green", "differs": "bold red", "not_compared": "magenta"}


def print_reconciliation(result: "Reconciliation") -> None:
    _print_missing(result)
    if not (surplus := result.surplus):
        return
    if not result.has_surplus:
        say(plain("No row is extra, and no key is there twice.", "bold green"))
        return
    say()
    for rows, kind, meaning, keys in (
        (surplus.extra_rows, "extra row", f"whose key is not among those of {result.raw}", surplus.sample_extra_keys),
        (surplus.duplicate_rows, "duplicate row", "beyond the first of each key", surplus.sample_duplicate_keys),
    ):
        if rows:
            say(plain(f"{result.model} has {counted(rows, kind)}", "bold red"), f", {meaning}.")
            _print_keys(result, keys)
    say("A full refresh removes those that the model's own SQL would not select again.")


def _print_keys(result: "Reconciliation", keys: list[list[str | None]]) -> None:
    say(f"  sample keys  {_samples(result.key, keys)}")


def _samples(names: list[str], keys: list[list[str | None]]) -> str:
    samples = ("/".join("NULL" if part is None else part for part in key) for key in keys)
    return f"{'/'.join(names)}: {', '.join(samples)}"


def _print_missing(result: "Reconciliation") -> None:
    if not result.missing_rows:
        say(plain("No row is missing: ", "bold green"), result.diagnosis)
        return
    say(plain(f"{result.model} lacks {counted(result.missing_rows, 'row')}", "bold red"), f" of {result.raw}.")
    say()
    worst = set(sorted(result.by_date, key=lambda day: -day.missing_rows)[:_DATES_SHOWN])
    print_table(
        ["event date", "raw", "model", "missing", "share"],
        [
            [d.date or "(none)", d.raw_rows, d.model_rows, d.missing_rows, f"{d.missing_rows / d.raw_rows:7.2%}"]
            for d in result.by_date
            if d in worst
        ],
        indent=2,
    )
    if hidden := len(result.by_date) - len(worst):
        say(f"  and {counted(hidden, 'more date')}, which --json lists")
    say()
    for label, (first, last) in (("event time", result.event_time), ("load time", result.load_time)):
        if first:
            say(f"  {label:<12} {first} to {last}")
    if result.lateness_seconds:
        say("  lateness     ", ", ".join(f"{name} {_span(late)}" for name, late in result.lateness_seconds.items()))
    _print_keys(result, result.sample_keys)
    say()
    say(result.diagnosis)


def print_repair(done: "Repair") -> None:
    say()
    say(done.message)
    if done.after:
        print_reconciliation(done.after)


def print_audits(report: "Report") -> None:
    for audit in report.models:
        say(plain(f"{audit.verdict:<8}", _STYLES[audit.verdict]), plain(audit.name, "bold"), f"  {audit.file}")
        for finding in audit.findings:
            label = "" if finding.verdict == "safe" else f"{finding.code}{' (minor)' if finding.is_minor else ''}: "
            say(f"        {label}{finding.reason}")
            if finding.accepted or finding.fix:
                say(f"        Accepted: {finding.accepted}" if finding.accepted else f"        Fix: {finding.fix}")
        say()
    for skipped in report.skipped:
        say(plain("skipped ", "dim"), f"{skipped.name}: {skipped.reason}")
    worst = [audit.findings[0] for audit in report.models]
    tally = {verdict: f"{sum(one.verdict == verdict for one in worst):,} {verdict}" for verdict in _STYLES}
    minor = sum(finding.is_minor for audit in report.models for finding in audit.findings)
    accepted = sum(bool(finding.accepted) for audit in report.models for finding in audit.findings)
    say(
        f"{counted(len(worst), 'incremental model')}: {', '.join(tally.values())}.",
        f" {counted(minor, 'minor remark')}." if minor else "",
        f" {counted(accepted, 'finding')} accepted." if accepted else "",
        f" {len(report.skipped):,} skipped." if report.skipped else "",
    )


def print_comparisons(report: "Report") -> None:
    """What the SQL suggests is shown only for a model that differs, where it may be the cause."""
    indent = " " * 13
    for audit in report.models:
        if not (found := audit.comparison):
            continue
        outcome = plain(f"{found.outcome:<13}", _OUTCOME_STYLES[found.outcome])
        say(outcome, plain(audit.name, "bold"), f"  {audit.file}")
        say(indent, found.reason)
        for kind, difference in found.differences.items():
            say(indent, plain(f"{kind:<9}", "dim"), _samples(found.key, difference.sample_keys))
        if found.outcome == "differs" and audit.verdict == "unsafe":
            say(indent, f"Likely cause: {audit.findings[0].reason}")
            say(indent, f"Fix: {audit.findings[0].fix}")
        say()
    outcomes: list[str] = [found.outcome for found in report.comparisons]
    equal, differing, others = (outcomes.count(outcome) for outcome in _OUTCOME_STYLES)
    tally = f"{equal:,} equal, {differing:,} different, {others:,} not compared"
    say(f"{counted(len(outcomes), 'incremental model')}: {tally}.")


def _span(seconds: float) -> str:
    from partition_gate_dagster.durations import format_duration

    whole = abs(seconds) if abs(seconds) < 3600 else abs(seconds) // 60 * 60
    return ("-" if seconds < 0 else "") + format_duration(timedelta(seconds=whole))
