"""A gate run as JUnit XML: one test case a batch, which passes exactly when the batch may go out."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from partition_gate_dagster.evidence.records import BatchReport, Decision, Finding, Report
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.text import counted, printable

# CI servers cut or refuse long texts, and the evidence has the rest.
_MOST_FINDINGS = 200


def junit(report: Report) -> str:
    # Jenkins fails a build whose reports hold no test case, and its older versions do not count a skipped one.
    idle = Element("testcase", classname="partition-gate", name="nothing to judge")
    unjudged = [_unfinished(feed, why) for feed, why in report.errors.items()]
    return _document([*map(_case, report.batches), *unjudged] or [idle])


def unfinished(why: str) -> str:
    """Return the document of a run that decided nothing, which must not look like a pass."""
    return _document([_unfinished("partition-gate", why)])


def _unfinished(subject: str, why: str) -> Element:
    case = Element("testcase", classname=subject, name="run")
    SubElement(case, "error", message=printable(why))
    return case


def _case(batch: BatchReport) -> Element:
    name = "the feed as a whole" if batch.batch_id is None else f"batch {batch.batch_id}"
    case = Element("testcase", classname=batch.feed, name=printable(name))
    decision = batch.final_decision
    if not decision.lets_out:
        reasons = batch.problems or list(dict.fromkeys(finding.reason for finding in batch.open_findings))
        kind = "error" if decision is Decision.UNKNOWN else "failure"
        refusal = SubElement(case, kind, type=decision.value, message=printable(f"{decision}: {', '.join(reasons)}"))
        refusal.text = _text([*batch.problems, *_listed(batch.open_findings)])
    SubElement(case, "system-out").text = _text(
        [
            wording.decided(decision),
            ", ".join(f"{name}: {verdict}" for name, verdict in batch.verdicts.items()),
            *_listed([finding for finding in batch.findings if finding.accepted_by]),
            *batch.warnings,
            f"evidence: {batch.evidence or 'none'}",
        ]
    )
    return case


def _listed(findings: list[Finding]) -> list[str]:
    rest = len(findings) - _MOST_FINDINGS
    return [*map(_line, findings[:_MOST_FINDINGS]), *([f"and {counted(rest, 'more finding')}"] if rest > 0 else [])]


def _line(finding: Finding) -> str:
    facts = [
        finding.reason,
        finding.tenant_id,
        finding.business_date,
        wording.counts(finding.expected_row_count, finding.observed_row_count),
        finding.detail,
        finding.accepted_by and f"accepted by {finding.accepted_by}",
    ]
    return ", ".join(filter(None, facts))


def _text(lines: list[str]) -> str:
    # XML cannot hold most control characters, even escaped.
    return "\n".join(map(printable, lines))


def _document(cases: list[Element]) -> str:
    tally = {"tests": str(len(cases))} | {
        f"{kind}s": str(sum(case.find(kind) is not None for case in cases)) for kind in ("failure", "error")
    }
    root = Element("testsuites", tally)
    SubElement(root, "testsuite", {"name": "partition-gate", **tally, "skipped": "0"}).extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
