"""`verify` accepts a bundle as it was sealed, and no single change to it."""

import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partition_gate_dagster.evidence import bundle, layout
from partition_gate_dagster.evidence.records import RunRecord
from partition_gate_dagster.evidence.verify import verify
from tests.support.lab import SIGNED, feed_table


@pytest.fixture(scope="module")
def bundles(open_lab, tmp_path_factory):
    """A refusal; and a later run in which the same batch passes on a waiver, beside a whole one."""
    with open_lab() as lab:
        lab.sql("alter table expected_partitions add total int generated always as (15 * expected_row_count) stored")
        tested = {"columns": [{"name": "amount", "data_tests": ["not_null"]}]}
        lab.declare(feed_table(table=tested, totals={"total": "amount"}))
        lab.deliver(but=["tenant_c"])
        refused = lab.run()["evidence"]
        lab.cli("waive", "--batch", "2026-09-23", *SIGNED, "--expires", "1h")
        lab.deliver("2026-09-24", day="2026-09-23")
        passed = lab.judge()["2026-09-24"]["evidence"]
        kept = tmp_path_factory.mktemp("bundles")
        return [shutil.copytree(folder, kept / name) for name, folder in (("refused", refused), ("passed", passed))]


@contextmanager
def copy_of(folder):
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(folder, Path(scratch, "bundle"))


def rewrite_sums(folder):
    sums = bundle.digests(folder)
    sums.pop(layout.SUMS, None)
    (folder / layout.SUMS).write_bytes(bundle.sums_text(sums))


def forge(folder, **changes):
    """Do as a careful forger would: make run.json, the receipts and the sums all agree with the files."""
    run = json.loads((folder / layout.RUN).read_text()) | changes
    for name in (layout.RUN, layout.RECEIPTS, layout.SUMS):
        (folder / name).unlink()
    record = RunRecord(**run | {"artifacts": bundle.digests(folder)})
    (folder / layout.RUN).write_bytes(b"".join(bundle.document(record)))
    bundle.complete(folder, bundle.receipts_from(folder, record))


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_a_bundle_as_it_was_sealed_is_intact(bundles):
    assert [(verify(str(folder)).exit_code, verify(str(folder)).damage) for folder in bundles] == [(20, []), (0, [])]


@settings(max_examples=300)
@given(data=st.data())
def test_no_single_change_is_accepted_even_with_the_sums_rewritten(bundles, data):
    original, other = data.draw(st.permutations(bundles))
    name = data.draw(st.sampled_from(sorted(bundle.digests(original))))
    content = (original / name).read_bytes()
    at = data.draw(st.integers(0, len(content)))
    byte = data.draw(st.binary(min_size=1, max_size=1) | st.sampled_from([b" ", b"\n", b"0", b"1"]))
    changes = {
        "alter": content[:at] + byte + content[at + 1 :],
        "insert": content[:at] + byte + content[at:],
        "cut": content[:at],
        "swap": (other / name).read_bytes(),
    }
    kind = data.draw(
        st.sampled_from([*(kind for kind in changes if changes[kind] != content), "remove", "add", "rename"])
    )
    with copy_of(original) as folder:
        path = folder / name
        if kind in changes:
            path.write_bytes(changes[kind])
        elif kind == "remove":
            path.unlink()
        else:
            (shutil.copy if kind == "add" else shutil.move)(path, path.with_name(f".{path.name}"))
        if name != layout.SUMS and data.draw(st.booleans()):
            rewrite_sums(folder)
        result = verify(str(folder))
    assert (result.exit_code, bool(result.damage)) == (1, True)


def test_a_receipt_is_not_believed(bundles):
    with copy_of(bundles[0]) as folder:
        receipts = folder / layout.RECEIPTS
        receipts.write_text(receipts.read_text().replace("RECOVER", "PUBLISH"))
        rewrite_sums(folder)
        result = verify(str(folder))
    assert result.damage == ["receipts.json is not what follows from the other files."]
    assert result.batches[0].final_decision == "RECOVER"


@pytest.mark.parametrize("name", [*layout.DBT_ARTIFACTS, layout.CENSUS, layout.FINDINGS, layout.MANIFEST])
def test_an_artifact_of_another_run_is_noticed_though_every_digest_agrees(bundles, name):
    with copy_of(bundles[1]) as folder:
        shutil.copy(bundles[0] / name, folder / name)
        forge(folder)
        assert "another run" in " ".join(verify(str(folder)).damage)


@pytest.mark.parametrize("test", ["completeness_verdict", "not_null"])
def test_a_required_test_that_never_ran_is_noticed_though_every_digest_agrees(bundles, test):
    with copy_of(bundles[1]) as folder:
        edit(
            folder / layout.DBT_TEST_RESULTS,
            lambda d: d.update(results=[r for r in d["results"] if test not in r["unique_id"]]),
        )
        forge(folder)
        result = verify(str(folder))
    assert result.exit_code == 1
    assert "did not run" in result.batches[0].problems[0]


def test_a_gap_cannot_be_edited_out_of_the_findings_or_the_census(bundles):
    with copy_of(bundles[0]) as folder:
        (folder / layout.FINDINGS).write_text("")
        forge(folder)
        assert "counted 1 findings, but the ledger has 0" in verify(str(folder)).batches[0].problems[0]
        edit(folder / layout.DBT_TEST_RESULTS, lambda d: [result.update(failures=0) for result in d["results"]])
        forge(folder)
        assert "shows a gap for tenant_c" in verify(str(folder)).damage[0]
        census = (folder / layout.CENSUS).read_text().splitlines(keepends=True)
        (folder / layout.CENSUS).write_text("".join(line for line in census if "tenant_c" not in line))
        forge(folder)
        assert "not of its manifest's partitions" in verify(str(folder)).damage[0]


def test_a_control_total_is_checked_again(bundles):
    with copy_of(bundles[1]) as folder:
        census = list(bundle.lines(folder, layout.CENSUS))
        next(line for line in census if line["observed_row_count"])["observed_totals"]["total"] = "30.01"
        (folder / layout.CENSUS).write_text("".join(f"{json.dumps(line)}\n" for line in census))
        forge(folder)
        assert "shows a gap" in verify(str(folder)).damage[0]


def test_large_files_are_compressed_and_still_verify(lab, monkeypatch):
    monkeypatch.setattr(layout, "MOST_PLAIN_BYTES", 500)
    lab.deliver(but=["tenant_c"])
    folder = Path(lab.run()["evidence"])
    assert {f"{layout.CENSUS}.gz", f"{layout.RECEIPTS}.gz"} <= bundle.digests(folder).keys()
    assert lab.cli("verify", folder, "--against-ledger").exit_code == 20


def test_a_later_format_a_link_and_a_folder_that_is_no_bundle_are_named(bundles, tmp_path):
    assert "SHA256SUMS is missing" in verify(str(tmp_path)).damage[0]
    with copy_of(bundles[1]) as folder:
        forge(folder, format_version=3)
        assert "format version is 3" in verify(str(folder)).damage[0]
        (folder / "elsewhere").symlink_to(tmp_path)
        assert "not an ordinary file" in verify(str(folder)).damage[0]


def test_staleness_cannot_be_edited_out_of_the_findings(bundles):
    with copy_of(bundles[1]) as folder:
        batches = folder / layout.BATCHES
        batches.write_text(batches.read_text().replace('"freshness": "pass"', '"freshness": "error"'))
        forge(folder)
        assert "measured as stale, but no finding says so" in verify(str(folder)).damage[0]


def test_a_bundle_of_the_first_format_still_verifies():
    result = verify(str(Path(__file__).parents[1] / "released" / "bundle_version_1"))
    assert (result.damage, [batch.final_decision for batch in result.batches]) == ([], ["PUBLISH", "RECOVER"])
