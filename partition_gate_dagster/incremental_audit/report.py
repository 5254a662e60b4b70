"""The outcome of an audit, with the findings that models accept in their `meta`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.compare.outcome import RebuildComparison
from partition_gate_dagster.incremental_audit.findings import META_KEY, VERDICTS, Finding, Verdict


@dataclass(frozen=True)
class ModelAudit:
    name: str
    file: str
    # One of each code, the worst first.
    findings: list[Finding]
    comparison: RebuildComparison | None = None

    @property
    def verdict(self) -> Verdict:
        return self.findings[0].verdict

    def document(self) -> dict[str, Any]:
        worst = self.findings[0]
        return {
            "name": self.name,
            "verdict": self.verdict,
            "reason": worst.reason,
            "file": self.file,
            "fix": worst.fix,
            "minor": self.verdict == "safe" and self.findings[-1].is_minor,
            "findings": [{**asdict(one), "verdict": one.verdict, "minor": one.is_minor} for one in self.findings],
        } | ({"comparison": self.comparison.document()} if self.comparison else {})


@dataclass(frozen=True)
class Skipped:
    name: str
    file: str
    reason: str


@dataclass
class Report:
    models: list[ModelAudit] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def comparisons(self) -> list[RebuildComparison]:
        return [model.comparison for model in self.models if model.comparison]

    def exit_code(self, *, strict: bool) -> int:
        """Where models were compared, the warehouse's answer alone counts."""
        said: set[str] = {one.outcome for one in self.comparisons if not one.is_skipped}
        for model in () if self.comparisons else self.models:
            said |= {one.verdict for one in model.findings if not one.accepted and not one.is_minor}
        return 20 if said & {"unsafe", "differs"} else 1 if strict and said & {"unknown", "not_compared"} else 0

    def document(self) -> dict[str, Any]:
        return {"models": [model.document() for model in self.models], "skipped": list(map(asdict, self.skipped))}


def with_acceptances(findings: list[Finding], meta: dict[str, Any], file: str) -> list[Finding]:
    match meta.get(META_KEY):
        case None:
            return findings
        case {"compare": _, **others} if not others:
            return findings
        case {"accept": dict(accepted), **others} if others.keys() <= {"compare"}:
            for code, reason in accepted.items():
                if code not in VERDICTS:
                    raise UsageError(f"{file}: `{code}` is none of {', '.join(VERDICTS)}.")
                if not isinstance(reason, str) or not reason.strip():
                    raise UsageError(f"{file}: give a reason for accepting {code}, as text.")
            return [replace(finding, accepted=accepted.get(finding.code)) for finding in findings]
    raise UsageError(f"{file}: its `meta` must read `{META_KEY}: {{accept: {{FINDING: the reason}}}}`.")
