"""What users stored with releases 0.1 and 0.2, and the programs that they wrote against it, keep working."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.released import survey

RELEASED = Path(survey.__file__).parent
SETTINGS_SCHEMA = RELEASED.parents[1] / "docs/reference/settings.schema.json"
STORED = json.loads((RELEASED / "0.1-stored.json").read_text())


def upgrade(lab, archive, folder=""):
    """Put a release's project and database in place of the lab's, and upgrade as the manual says."""
    for name in ("models", "vendor"):
        shutil.rmtree(lab.directory / name)
    with tarfile.open(RELEASED / archive) as stored:
        # They get a new time, because dbt's parse cache skips a YAML file whose time it has seen in an earlier test.
        for member in stored:
            if member.isfile() and member.name.startswith(folder):
                path = lab.directory / member.name.removeprefix(folder)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(stored.extractfile(member).read())
    lab.sql("drop schema landing cascade")
    lab.sql((lab.directory / "database.sql").read_text())
    done = lab.cli("init", "--upgrade")
    assert done.exit_code == 0, done.stderr


@pytest.fixture
def upgraded(lab):
    lab.sql((RELEASED / "enum.sql").read_text())
    upgrade(lab, "0.1.tar.xz")
    return lab


def upgrade_from_0_2(lab, history):
    """Return what release 0.2 showed at the end of that history of `capture_0_2.py`."""
    upgrade(lab, "0.2.tar.xz", f"{history}/")
    return json.loads((lab.directory / "stored.json").read_text())


def assert_rows_are_as_stored(lab, stored_rows):
    """A later release may add columns, so only the stored ones are compared."""
    today = survey.rows(lab)
    for name, stored in stored_rows.items():
        rows = [{column: row[column] for column in stored[0]} if stored else row for row in today[name]]
        assert sorted(rows, key=str) == sorted(stored, key=str), name


def assert_bundles_verify_as_they_did(lab, stored_exits):
    checked = {bundle.name: lab.cli("verify", bundle, "--against-ledger", "--json") for bundle in survey.bundles(lab)}
    assert [done.json["damage"] for done in checked.values()] == [[]] * len(checked)
    assert {name: done.exit_code for name, done in checked.items()} == stored_exits
    return sum(done.json["partitions_compared"] for done in checked.values())


def decisions(batches):
    return {name: batch["final_decision"] for name, batch in batches.items()}


def test_an_upgrade_keeps_rows_states_and_evidence_and_a_held_batch_can_be_recovered(upgraded):
    lab = upgraded
    assert assert_bundles_verify_as_they_did(lab, STORED["verify"]) >= 12

    swept = lab.cli("sweep", "--json")
    assert (swept.exit_code, swept.json["batches"]) == (0, [])
    assert_rows_are_as_stored(lab, STORED["rows"])
    for name, rows in STORED["rows"].items():
        assert lab.column(f"select count(*) from reports.{name}") == [len(rows)], "a user's own view survives"
    states = {row["state"] for row in STORED["rows"]["published_batch_status"]}
    assert states == {"published", "held", "waived", "adopted", "superseded"}

    before = lab.sql("select * from published_batch order by record_id")
    lab.land("held", {"tenant_c": 2}, "2024-03-02")
    assert decisions(lab.judge(command="recover")) == {"held": "PUBLISH"}
    assert set(lab.states("held").values()) == {"published"}
    assert lab.sql("select * from published_batch where batch_id <> 'held' order by record_id") == before
    watermark = max(row["_publication_id"] for row in STORED["rows"]["published_batch"])
    new = lab.column("select record_id from published_batch where _publication_id > %s order by 1", watermark)
    assert new == lab.landed(where="batch_id = 'held'")

    # The old fingerprints still see a change, also in the enum column, and only that batch is due.
    lab.sql("update source_events set channel = 'shop' where record_id = 'published/tenant_a/1'")
    assert decisions(lab.judge(command="sweep")) == {"published": "PUBLISH"}
    assert lab.column("select channel from published_batch where record_id = 'published/tenant_a/1'") == ["shop"]
    assert lab.judge() == {}
    for bundle in survey.bundles(lab):
        assert lab.cli("verify", bundle, "--against-ledger", "--json").json["damage"] == []


def test_withdrawals_erasures_and_pruning_of_release_0_2_still_hold(lab):
    stored = upgrade_from_0_2(lab, "rulings")
    assert assert_bundles_verify_as_they_did(lab, stored["verify"]) >= 12
    states = {row["state"] for row in stored["rows"]["published_batch_status"]}
    assert states == {"published", "held", "waived", "adopted", "superseded", "withdrawn"}
    assert lab.cli("migrate").exit_code == 0
    assert_rows_are_as_stored(lab, stored["rows"])
    assert lab.judge(command="sweep").keys() <= {"withdrawn"}

    before = lab.published()
    refused = {name: one for name, one in decisions(lab.judge()).items() if one != "PUBLISH"}
    assert refused == {"held": "RECOVER", "withdrawn": "RECOVER"}
    assert lab.run("published")["final_decision"] == "PUBLISH"
    assert lab.published() == before
    assert lab.landed(where="tenant_id = 'erased'") and "erased" not in lab.published("tenant_id")

    # The stored fingerprint tells withdrawn rows from corrected ones, though the enum's type now has another OID.
    lab.sql("update source_events set channel = 'shop' where batch_id = 'withdrawn' and tenant_id = 'tenant_a'")
    lab.land("held", {"tenant_c": 2}, "2024-03-02")
    assert decisions(lab.judge()) == {"held": "PUBLISH", "withdrawn": "PUBLISH"}
    assert lab.cli("prune", "--older-than", "1d").exit_code == 0
    added = lab.landed(where="batch_id = 'held' or (batch_id, tenant_id) = ('withdrawn', 'tenant_a')")
    assert lab.published() == sorted(before + added)


def test_a_delivery_of_release_0_2_stays_together(lab):
    stored = upgrade_from_0_2(lab, "delivery")
    assert assert_bundles_verify_as_they_did(lab, stored["verify"]) >= 4
    assert lab.cli("sweep", "--all", "--json").json["batches"] == []
    assert_rows_are_as_stored(lab, stored["rows"])

    assert lab.cli("run", "--all").exit_code == 20
    lab.sql("insert into items select * from source_events where record_id = 'held/tenant_b/2'")
    assert lab.cli("run", "--feed", "items").exit_code == 0
    assert lab.published() == lab.column("select record_id from published_items order by 1") == lab.landed()


def test_the_first_run_corrects_what_release_0_2_got_wrong_and_says_so(lab):
    stored = upgrade_from_0_2(lab, "wrong_states")
    assert {row["final_decision"] for row in stored["rows"]["published_batch_status"]} == {"PUBLISH"}
    before = lab.sql("select * from published_batch order by record_id")

    first = lab.cli("run", "--json")
    said = " ".join(first.json["notices"])
    assert re.search("An earlier release gave PUBLISH to .*adopted.*revoked", said)
    assert "Batch erased of source_events owes nothing" in said
    reported = {one["batch_id"]: one["final_decision"] for one in first.json["batches"]}
    assert (first.exit_code, reported["revoked"]) == (20, "RECOVER")
    corrected = {"adopted": "ADOPT", "revoked": "RECOVER"}
    assert dict(lab.sql("select distinct batch_id, final_decision from published_batch_status")) == corrected
    assert "REJECT_MANIFEST" not in lab.cli("status").stdout
    assert lab.sql("select * from published_batch order by record_id") == before

    lab.land("revoked", {"tenant_c": 2}, "2024-03-02")
    second = lab.cli("run", "--json")
    assert (second.exit_code, second.json["notices"]) == (0, [])
    assert lab.states("revoked") == {"tenant_a": "published", "tenant_c": "published"}


def test_the_first_run_clears_a_delivery_that_release_0_2_refused_for_good_after_an_erasure(lab):
    stored = upgrade_from_0_2(lab, "red_delivery")
    assert {row["final_decision"] for row in stored["rows"]["published_batch_status"]} == {"RECOVER"}
    first = lab.cli("run", "--all", "--json")
    assert first.exit_code == 0, first
    assert "Batch erased of items owes nothing" in " ".join(first.json["notices"])
    assert lab.column("select distinct final_decision from published_batch_status") == ["PUBLISH"]
    assert lab.published("tenant_id") == ["tenant_a"] * 2
    assert lab.column("select count(*) from published_items") == [0]


def released_surface(release):
    return set((RELEASED / f"{release}-surface.txt").read_text().splitlines())


def test_nothing_that_release_0_1_offered_is_gone(upgraded):
    assert sorted(released_surface("0.1") - survey.surface(upgraded, SETTINGS_SCHEMA)) == []


def test_nothing_that_release_0_2_added_is_gone(lab):
    upgrade_from_0_2(lab, "rulings")
    assert sorted(released_surface("0.2") - survey.surface(lab, SETTINGS_SCHEMA)) == []
