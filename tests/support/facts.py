"""Made-up records of a gate run, for the logic that needs no database."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from partition_gate_dagster.evidence.decision import Facts, decide
from partition_gate_dagster.evidence.records import VERDICTS, Finding, MeasuredBatch, RequiredTest, RunRecord, Waiver
from partition_gate_dagster.project.settings import parse_settings

NOW = datetime(2026, 9, 23, 12, tzinfo=UTC)
DAY = "2026-09-22"
_VERDICT_OF = {
    "MANIFEST_MISSING": "manifest",
    "MANIFEST_ALTERED": "manifest",
    "STALE": "freshness",
    "FUTURE_TIMESTAMP": "freshness",
    "DUPLICATE_KEY": "rows",
    "WITHDRAWN": "rows",
    "ROW_TEST_FAILED": "rows",
}


def settings(**block):
    return parse_settings(block, "events", "sources.yml")


def finding(reason, tenant="a", declared=None, landed=None, *, batch="x", **fields):
    values = {
        "finding_id": 1,
        "batch_id": batch,
        "tenant_id": tenant,
        "business_date": tenant and DAY,
        "verdict": _VERDICT_OF.get(reason, "completeness"),
        "reason": reason,
        "severity": "warn" if reason == "STALE" else "fail",
        "expected_row_count": declared,
        "observed_row_count": landed,
        "detail": None,
        "overdue": False,
        "published_before": False,
    }
    return Finding(**values | fields)


def waiver(*findings, **fields):
    signed = {"waived_by": "finance", "reason": "agreed", "database_role": "gate", "waived_at": NOW}
    values = {"waiver_id": 7, "batch_id": findings[0].batch_id, "manifest_revision": "r1", "state": "active"}
    values |= {"expires_at": NOW.replace(hour=13), "revoked_by": None, "revoked_at": None, "findings": findings}
    return Waiver(**signed, **values | fields)


def facts(*findings, batches=("x",), waivers=(), has_manifest=True, feed=None, run=None, **replaced):
    """Return the facts of a run in which every check ran, and counted these findings."""
    counted = Counter(one.verdict for one in findings if one.reason != "ROW_TEST_FAILED")
    values = {
        "format_version": 2,
        "gate_run_id": "run",
        "feed": "events",
        "audit_only": False,
        "automatic": False,
        "adoption": None,
        "batch_ids": list(batches),
        "gate_sql_revision": "rules",
        "published_relation": "analytics.published_events",
        "settings": settings(**feed or {}).as_json(),
        "required_tests": [RequiredTest(name=name, unique_id=name, verdict=name) for name in VERDICTS],
        "rivals": [],
        "problems": [],
        "decision_version": 2,
    }
    census = {"measured_at": NOW, "has_manifest": has_manifest, "manifest_revision": "r1", "newest_at": None}
    census |= {"partition_count": 1, "expected_row_count": 2, "observed_row_count": 2, "authorization": None}
    whole = Facts(
        run=RunRecord.model_construct(**values | (run or {})),
        batches=[MeasuredBatch(batch_id=batch, **census) for batch in batches],
        findings=list(findings),
        waivers=list(waivers),
        row_tests=[],
        test_results={
            name: {"status": "fail" if counted[name] else "pass", "failures": counted[name]} for name in VERDICTS
        },
    )
    return replace(whole, **replaced)


def receipt(*findings, **options):
    [only], _ = decide(facts(*findings, **options))
    return only
