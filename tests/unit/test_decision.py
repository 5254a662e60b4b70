"""`decide()`, as tables."""

from dataclasses import replace
from datetime import date

import pytest

from partition_gate_dagster.evidence.decision import decide, may_publish
from partition_gate_dagster.evidence.records import Adoption, RequiredTest, RowTestResult
from tests.support.facts import NOW, facts, finding, receipt, waiver

GAP = finding("MISSING_DELIVERY", "a", 2, 0)
STALE = finding("STALE", None)
ALTERED = finding("MANIFEST_ALTERED")
NO_MANIFEST = finding("MANIFEST_MISSING", None)
STRAY = finding("UNEXPECTED_PARTITION", "a", None, 2)
TWICE = finding("DUPLICATE_KEY")
ADOPTING = {"adoption": Adoption(adopted_to=date(2026, 9, 22), adopted_by="platform", reason="history")}
ONE_PERCENT = {"tolerance": "1%"}


def short(landed):
    return finding("ROW_COUNT_MISMATCH", "a", 1000, landed)


# name: (the findings, what else holds, the decision, who must act)
DECISIONS = {
    "nothing is wrong": ([], {}, "PUBLISH", None),
    "a gap": ([GAP], {}, "RECOVER", "producer"),
    "a broken row": ([TWICE], {}, "RECOVER", "producer"),
    "age alone": ([STALE], {}, "HOLD", "consumer"),
    "age and a gap": ([STALE, GAP], {}, "HOLD", "producer"),
    "the manifest comes first": ([ALTERED, STALE, GAP], {}, "REJECT_MANIFEST", "producer"),
    "a problem comes before all": ([ALTERED], {"run": {"problems": ["dbt failed"]}}, "UNKNOWN", "platform"),
    "old, and published before": ([replace(STALE, published_before=True)], {}, "PUBLISH", None),
    "old, under on_stale": ([STALE], {"feed": {"on_stale": "publish"}}, "PUBLISH", None),
    "on_stale excuses no gap": ([STALE, GAP], {"feed": {"on_stale": "publish"}}, "RECOVER", "producer"),
    "on_stale excuses no future": (
        [finding("FUTURE_TIMESTAMP")],
        {"feed": {"on_stale": "publish"}},
        "HOLD",
        "producer",
    ),
    "short by the tolerance": ([short(990)], {"feed": ONE_PERCENT}, "PUBLISH", None),
    "over by the tolerance": ([short(1010)], {"feed": ONE_PERCENT}, "PUBLISH", None),
    "short by one row more": ([short(989)], {"feed": ONE_PERCENT}, "RECOVER", "producer"),
    "over by one row more": ([short(1011)], {"feed": ONE_PERCENT}, "RECOVER", "producer"),
    "no tolerance excuses no rows": ([GAP], {"feed": {"tolerance": "99.9%"}}, "RECOVER", "producer"),
    "a waived gap": ([GAP], {"waivers": [waiver(GAP)]}, "PUBLISH", None),
    "the gap has grown": ([short(980)], {"waivers": [waiver(short(990))]}, "RECOVER", "producer"),
    "the waiver is another tenant's": (
        [GAP],
        {"waivers": [waiver(replace(GAP, tenant_id="b"))]},
        "RECOVER",
        "producer",
    ),
    "the waiver has just ended": ([GAP], {"waivers": [waiver(GAP, expires_at=NOW)]}, "RECOVER", "producer"),
    "the waiver was revoked": ([GAP], {"waivers": [waiver(GAP, state="revoked")]}, "RECOVER", "producer"),
    "the waiver is for r0": ([GAP], {"waivers": [waiver(GAP, manifest_revision="r0")]}, "RECOVER", "producer"),
    "no waiver covers the manifest": ([ALTERED], {"waivers": [waiver(ALTERED)]}, "REJECT_MANIFEST", "producer"),
    "adopting what has no manifest": ([NO_MANIFEST, STRAY], {"run": ADOPTING, "has_manifest": False}, "ADOPT", None),
    "adopting what is only old": ([STALE], {"run": ADOPTING}, "ADOPT", None),
    "adopting a gap": ([STALE, GAP], {"run": ADOPTING}, "HOLD", "producer"),
    "adopting a waived gap": ([GAP], {"run": ADOPTING, "waivers": [waiver(GAP)]}, "RECOVER", "producer"),
    "adopting a key twice": (
        [NO_MANIFEST, TWICE],
        {"run": ADOPTING, "has_manifest": False},
        "REJECT_MANIFEST",
        "producer",
    ),
}


@pytest.mark.parametrize("name", DECISIONS)
def test_the_decision_is_the_first_line_that_applies(name):
    findings, options, decision, must_act = DECISIONS[name]
    decided = receipt(*findings, **options)
    assert (decided.final_decision, decided.must_act) == (decision, must_act)
    assert len(decided.findings) == len(findings)


def test_an_accepted_finding_leaves_its_verdict_as_measured():
    decided = receipt(STALE, GAP, feed={"on_stale": "publish"}, waivers=[waiver(GAP)])
    assert [one.accepted_by for one in decided.findings] == ["on_stale", "waiver"]
    assert list(decided.verdicts.values()) == ["pass", "warn", "fail", "pass"]


CLEAN = facts()


def with_result(name, result):
    return replace(CLEAN, test_results=CLEAN.test_results | {name: result})


def with_users_test(*statuses):
    required = [*CLEAN.run.required_tests, RequiredTest(name="mine", unique_id="mine", verdict=None)]
    named = {"gate_run_id": "run", "batch_id": "x", "unique_id": "mine", "name": "mine", "failures": 1}
    return replace(
        with_result("mine", {}),
        run=CLEAN.run.model_copy(update={"required_tests": required}),
        row_tests=[RowTestResult(**named, status=status) for status in statuses],
    )


UNKNOWNS = {
    "no census": (replace(CLEAN, batches=[]), "no record of this batch"),
    "a verdict's test is gone": (facts(run={"required_tests": CLEAN.run.required_tests[1:]}), "disabled or missing"),
    "it has no result": (with_result("rows", {}), "did not run"),
    "it was skipped": (with_result("rows", {"status": "skipped", "failures": 0}), "did not run"),
    "it counted otherwise": (with_result("rows", {"status": "fail", "failures": 1}), "but the ledger has 0"),
    "the user's test has no result": (with_users_test(), "mine did not run"),
    "it errored": (with_users_test("error"), "mine did not run"),
    "it failed with no finding": (with_users_test("fail"), "no finding records it"),
}


@pytest.mark.parametrize("name", UNKNOWNS)
def test_a_check_that_cannot_be_shown_to_have_run_is_never_a_pass(name):
    given, said = UNKNOWNS[name]
    [decided], _ = decide(given)
    assert decided.final_decision == "UNKNOWN"
    assert said in decided.problems[0]
    assert not may_publish(decided, "partition")


@pytest.mark.parametrize("status", ["pass", "warn", "no rows"])
def test_a_users_test_that_does_not_fail_holds_nothing(status):
    [decided], _ = decide(with_users_test(status))
    assert (decided.final_decision, bool(decided.warnings)) == ("PUBLISH", status == "warn")


@pytest.mark.parametrize(
    ("found", "by_batch", "by_partition"),
    [([], True, True), ([GAP], False, True), ([STALE], False, False), ([ALTERED], False, False)],
)
def test_only_a_finding_about_one_partition_lets_the_others_out(found, by_batch, by_partition):
    assert [may_publish(receipt(*found), publish) for publish in ("batch", "partition")] == [by_batch, by_partition]


@pytest.mark.parametrize(
    ("found", "rivals", "waiting"),
    [([], [["x", "y"]], ["y"]), ([GAP], [["x", "y"]], []), ([], [["x", "y"], ["y", "x"]], ["y"])],
)
def test_a_batch_waits_for_a_rival_that_may_go_out_before_it(found, rivals, waiting):
    assert decide(facts(*found, batches=("x", "y"), run={"rivals": rivals}))[1] == waiting
