"""The outcome of an audit, with the findings that models accept in their `meta`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.findings import META_KEY, VERDICTS, Finding, Verdict


@dataclass(frozen=True)
class ModelAudit:
    name: str
    file: str
    # One of each code, the worst first.
    findings: list[Finding]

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
            "minor": worst.is_minor,
            "findings": [{**asdict(finding), "verdict": finding.verdict} for finding in self.findings],
        }


@dataclass(frozen=True)
class Skipped:
    name: str
    file: str
    reason: str


@dataclass
class Report:
    models: list[ModelAudit] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def exit_code(self, *, strict: bool) -> int:
        verdicts = {finding.verdict for model in self.models for finding in model.findings if not finding.accepted}
        return 20 if "unsafe" in verdicts else 1 if strict and "unknown" in verdicts else 0

    def document(self) -> dict[str, Any]:
        return {"models": [model.document() for model in self.models], "skipped": list(map(asdict, self.skipped))}


def with_acceptances(findings: list[Finding], meta: dict[str, Any], file: str) -> list[Finding]:
    match meta.get(META_KEY):
        case None:
            return findings
        case {"accept": dict(accepted), **others} if not others:
            for code, reason in accepted.items():
                if code not in VERDICTS:
                    raise UsageError(f"{file}: `{code}` is none of {', '.join(list(VERDICTS)[:-1])}.")
                if not isinstance(reason, str) or not reason.strip():
                    raise UsageError(f"{file}: give a reason for accepting {code}, as text.")
            return [replace(finding, accepted=accepted.get(finding.code)) for finding in findings]
    raise UsageError(f"{file}: its `meta` must read `{META_KEY}: {{accept: {{FINDING: the reason}}}}`.")
