"""The planner and the mending, as tables. A partition is written `x/a`: batch x's share of tenant a."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from partition_gate_dagster.evidence.records import Adoption
from partition_gate_dagster.gate.mending import Compared, plan_mending
from partition_gate_dagster.gate.plan import Contents, Entry
from partition_gate_dagster.gate.planner import Holding, Judged, plan_publication
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from tests.support.facts import DAY, NOW, finding, receipt, settings, waiver

# When each batch's manifest was made.
MADE = {"old": NOW - timedelta(1), "x": NOW, "tie": NOW, "new": NOW + timedelta(1)}
REPLACE, APPEND, EACH = {"overlap": "replace"}, {"overlap": "append"}, {"publish": "partition"}


def partition(name):
    return BatchPartition(*name.split("/"), DAY)


def contents(rows, version=1):
    return Contents(rows, Decimal(rows * version))


def landed(name, rows, version=1, *, declared=True, standing="judge"):
    made = MADE[partition(name).batch_id] if declared else None
    return Judged(partition(name), declared, contents(rows, version), "pass", made, standing)


def stands(name, rows, state="published", *, in_table=None, dated=True):
    made = MADE[partition(name).batch_id] if dated else None
    entry = Entry(partition(name), state, contents(rows), manifest_created_at=made)
    return Holding(entry, in_table or contents(rows))


def passed(batch="x"):
    return receipt(batches=[batch])


def waived(reason="ROW_COUNT_MISMATCH", tenant="a"):
    found = finding(reason, tenant)
    return receipt(found, waivers=[waiver(found)])


REFUSED = receipt(finding("MISSING_DELIVERY", "a"))
ADOPTED = receipt(run={"adoption": Adoption(adopted_to=date(2026, 9, 22), adopted_by="platform", reason="history")})


def told(plan):
    def name(one):
        return f"{one.batch_id}/{one.tenant_id}"

    return {
        *(f"write {name(one)}: {entry.contents.row_count} {entry.state}" for one, entry in plan.writes.items()),
        *(f"confirm {name(one)}: {entry.state}" for one, entry in plan.confirmed.items()),
        *(f"find {name(one)}: {entry.contents.row_count} {entry.state}" for one, entry in plan.found.items()),
        *(f"remove {name(one)}: {removal.rows} {removal.cause}" for one, removal in plan.removals.items()),
        *(f"keep {name(one)}" for one in plan.kept),
    }


# name: (settings, receipts, what landed, what stands, the plan)
PLANS = {
    "a first delivery": ({}, [passed()], [landed("x/a", 2), landed("x/b", 0)], [],
        {"write x/a: 2 published", "write x/b: 0 published"}),
    "nothing has changed": ({}, [passed()], [landed("x/a", 2)], [stands("x/a", 2)], {"confirm x/a: published"}),
    "a correction": ({}, [passed()], [landed("x/a", 2, 5)], [stands("x/a", 2)],
        {"remove x/a: 2 corrected", "write x/a: 2 published"}),
    "a correction to no rows": ({}, [passed()], [landed("x/a", 0)], [stands("x/a", 2)],
        {"remove x/a: 2 corrected", "write x/a: 0 published"}),
    "the table was edited by hand": ({}, [passed()], [landed("x/a", 2)], [stands("x/a", 2, in_table=contents(1))],
        {"remove x/a: 1 corrected", "write x/a: 2 published"}),
    "a refusal changes nothing": ({}, [REFUSED],
        [landed("x/a", 0), landed("x/b", 2, 5), landed("x/c", 0, standing="dropped")],
        [stands("x/a", 2), stands("x/b", 2), stands("x/c", 2)], set()),
    "the others go out beside a held one": (EACH, [REFUSED], [landed("x/a", 0), landed("x/b", 2)], [stands("x/a", 2)],
        {"write x/b: 2 published"}),
    "a row with no date holds its tenant": (EACH, [receipt(finding("NULL_KEY", "a", business_date=None))],
        [landed("x/a", 2), landed("x/b", 2)], [], {"write x/b: 2 published"}),
    "a partition has merely gone": ({}, [passed()], [], [stands("x/a", 2)], set()),
    "a new revision drops it": ({}, [passed()], [landed("x/a", 0, standing="dropped")], [stands("x/a", 2)],
        {"remove x/a: 2 dropped"}),
    "a drop waits while a finding names it": (EACH, [receipt(finding("ROWS_REMOVED", "a"))],
        [landed("x/a", 0, standing="dropped"), landed("x/b", 2)], [stands("x/a", 2)], {"write x/b: 2 published"}),
    "and while that finding is waived": ({}, [waived("ROWS_REMOVED")], [landed("x/a", 0, standing="dropped")],
        [stands("x/a", 2)], set()),
    "adopted history that passes may shrink": ({}, [passed()], [landed("x/a", 1, declared=False, standing="adopted")],
        [stands("x/a", 2, "adopted")], {"remove x/a: 2 corrected", "write x/a: 1 adopted"}),
    "a waiver of lost rows replaces none": ({}, [waived("ROWS_REMOVED")], [landed("x/a", 2, 5)], [stands("x/a", 2)],
        {"keep x/a"}),
    "a settled partition is not touched": ({}, [passed()], [landed("x/a", 0, standing="settled")],
        [stands("x/a", 2)], set()),
    "a waiver lets out what landed": ({}, [waived()], [landed("x/a", 1), landed("x/b", 2)], [],
        {"write x/a: 1 waived", "write x/b: 2 published"}),
    "a waiver never lowers": ({}, [waived()], [landed("x/a", 1)], [stands("x/a", 2)], {"keep x/a"}),
    "nor does a waiver of the whole batch": ({}, [waived("STALE", None)], [landed("x/a", 1)], [stands("x/a", 2)],
        {"keep x/a"}),
    "a waiver may raise": ({}, [waived()], [landed("x/a", 3)], [stands("x/a", 2)],
        {"remove x/a: 2 corrected", "write x/a: 3 waived"}),
    "a waiver lets no key out twice": ({}, [waived("DUPLICATE_KEY")], [landed("x/a", 3)], [],
        {"keep x/a", "write x/a: 0 waived"}),
    "a waiver lets no withdrawn row back": ({}, [waived("WITHDRAWN")], [landed("x/a", 2)],
        [stands("x/a", 0, "withdrawn")], {"keep x/a"}),
    "an adoption never lowers": ({}, [ADOPTED], [landed("x/a", 1), landed("x/b", 1)], [stands("x/a", 2)],
        {"keep x/a", "write x/b: 1 adopted"}),
    "adopted rows are verified": ({}, [passed()], [landed("x/a", 2)], [stands("x/a", 2, "adopted")],
        {"confirm x/a: published"}),
    "a restatement": (REPLACE, [passed()], [landed("x/a", 1)], [stands("old/a", 2), stands("old/b", 2)],
        {"remove old/a: 2 restated", "write x/a: 1 published"}),
    "a waived restatement never lowers": (REPLACE, [waived()], [landed("x/a", 1)], [stands("old/a", 2)], {"keep x/a"}),
    "an older batch undoes nothing": (REPLACE, [passed()], [landed("x/a", 3)], [stands("new/a", 2)], set()),
    "nor does one that is as new": (REPLACE, [passed()], [landed("x/a", 3)], [stands("tie/a", 2)], set()),
    "nor do rows that nobody declared": (REPLACE, [waived("UNEXPECTED_PARTITION")], [landed("x/a", 3, declared=False)],
        [stands("old/a", 2)], {"keep x/a"}),
    "adopted rows with no manifest give way": (REPLACE, [passed()], [landed("x/a", 1)],
        [stands("new/a", 2, "adopted", dated=False)], {"remove new/a: 2 restated", "write x/a: 1 published"}),
    "adopted rows whose manifest is as new stay": (REPLACE, [passed()], [landed("x/a", 1)],
        [stands("tie/a", 2, "adopted")], set()),
    "of two in one run the newer is written": (REPLACE, [passed("new"), passed()],
        [landed("new/a", 1), landed("x/a", 3)], [stands("old/a", 2)],
        {"remove old/a: 2 restated", "write new/a: 1 published"}),
    "under refuse no batch displaces another": ({}, [passed()], [landed("x/a", 3)], [stands("old/a", 2)], set()),
    "but a withdrawn place is free": ({}, [passed()], [landed("x/a", 3)], [stands("old/a", 0, "withdrawn")],
        {"remove old/a: 0 restated", "write x/a: 3 published"}),
    "appended batches stand side by side": (APPEND, [passed()], [landed("x/a", 1)], [stands("old/a", 2)],
        {"write x/a: 1 published"}),
}  # fmt: skip


@pytest.mark.parametrize("name", PLANS)
def test_the_plan_says_what_comes_and_goes_and_why(name):
    block, receipts, judged, holdings, expected = PLANS[name]
    assert (
        told(plan_publication(receipts, judged, holdings, settings(**block), adopting=ADOPTED in receipts)) == expected
    )


def compared(name, recorded, in_table, removed_for=None):
    """`recorded` and `in_table` are (rows, publication id), or None where that side lacks the partition."""
    entry = recorded and Entry(partition(name), "published", contents(recorded[0]), publication_id=recorded[1])
    return Compared(partition(name), entry, *in_table or (0, 0), removed_for)


# name: (the ledger against the table, the plan)
MENDINGS = {
    "they agree": ([compared("x/a", (2, 1), (2, 1)), compared("x/b", (0, 1), None)], set()),
    "the table lacks it": ([compared("x/a", (2, 1), None)], {"remove x/a: 0 lost"}),
    "the ledger lacks it": ([compared("x/a", None, (2, 5))], {"find x/a: 2 adopted"}),
    "the table has another version": ([compared("x/a", (2, 1), (2, 5))], {"find x/a: 2 adopted"}),
    "erased rows are back": ([compared("x/a", None, (2, 1), "erase")], {"remove x/a: 2 erase"}),
    "superseded rows are back beside their restatement": (
        [compared("old/a", None, (2, 1)), compared("x/a", (1, 2), (1, 2))],
        {"remove old/a: 2 restated"},
    ),
    "the ledger has missed a restatement": (
        [compared("old/a", (2, 1), None), compared("x/a", None, (1, 2))],
        {"remove old/a: 0 lost", "find x/a: 1 adopted"},
    ),
    "both went out while the feed appended": (
        [compared("old/a", (2, 1), (2, 1)), compared("x/a", (1, 2), (1, 2))],
        set(),
    ),
}


@pytest.mark.parametrize("name", MENDINGS)
def test_a_mending_removes_only_what_had_been_removed_before(name):
    rows, expected = MENDINGS[name]
    assert told(plan_mending(rows, exclusive=True)) == expected


def test_a_mending_removes_no_appended_batch():
    rows = [compared("old/a", None, (2, 1)), compared("x/a", (1, 2), (1, 2))]
    assert told(plan_mending(rows, exclusive=False)) == {"find old/a: 2 adopted"}
