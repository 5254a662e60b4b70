"""What the audit says of a filter, and of a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Verdict = Literal["safe", "unknown", "unsafe"]

USE_NEWLY_LOADED = "Select the rows with partition_gate.newly_loaded, or filter on the source's load time as it does."
USE_CHANGED_PARTITIONS = "Select the rows with partition_gate.changed_partitions."
_RECONCILE = "Read the filter yourself, and put the test partition_gate.reconciles_with on the model."


class NotUnderstood(Exception):
    """The model does something that the audit cannot follow. The message is a sentence that says what."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    fix: str | None = None
    # A window in one branch of the Jinja may only keep a developer's build small. A watermark has no such excuse.
    in_any_branch: bool = False
    # It would be no fault in a condition that a full build has too.
    may_be_a_rule: bool = False


@dataclass(frozen=True)
class ModelAudit:
    name: str
    verdict: Verdict
    reason: str
    file: str
    fix: str | None


def unknown(reason: str, fix: str = _RECONCILE) -> Judgement:
    return Judgement("unknown", reason, fix)


def worst(judgements: Iterable[Judgement]) -> Judgement:
    return max(judgements, key=_severity)


def best(judgements: Iterable[Judgement]) -> Judgement:
    return min(judgements, key=_severity)


def _severity(judgement: Judgement) -> int:
    return get_args(Verdict).index(judgement.verdict)
