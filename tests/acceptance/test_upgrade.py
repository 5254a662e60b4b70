"""What users stored with release 0.1, and the programs that they wrote against it, keep working."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.released import survey

RELEASED = Path(survey.__file__).parent
STORED = json.loads((RELEASED / "0.1-stored.json").read_text())


@pytest.fixture
def upgraded(lab):
    for folder in ("models", "vendor"):
        shutil.rmtree(lab.directory / folder)
    with tarfile.open(RELEASED / "0.1.tar.xz") as archive:
        archive.extractall(lab.directory, filter="data")
    lab.sql("drop schema landing cascade")
    lab.sql((RELEASED / "enum.sql").read_text())
    lab.sql((lab.directory / "database.sql").read_text())
    done = lab.cli("init", "--upgrade")
    assert done.exit_code == 0, done.stderr
    return lab


def assert_rows_are_as_stored(lab):
    for name, rows in survey.rows(lab).items():
        stored = STORED["rows"][name]
        assert sorted(str([row[column] for column in stored[0]]) for row in rows) == sorted(
            str(list(row.values())) for row in stored
        ), name
        assert lab.column(f"select count(*) from reports.{name}") == [len(stored)], "a user's own view survives"


def test_an_upgrade_keeps_rows_states_and_evidence_and_a_held_batch_can_be_recovered(upgraded):
    lab = upgraded
    checked = {bundle.name: lab.cli("verify", bundle, "--against-ledger", "--json") for bundle in survey.bundles(lab)}
    assert [done.json["damage"] for done in checked.values()] == [[]] * len(checked)
    assert {name: done.exit_code for name, done in checked.items()} == STORED["verify"]
    assert sum(done.json["partitions_compared"] for done in checked.values()) >= 12

    swept = lab.cli("sweep", "--json")
    assert (swept.exit_code, swept.json["batches"]) == (0, [])
    assert_rows_are_as_stored(lab)
    states = {row["state"] for row in STORED["rows"]["published_batch_status"]}
    assert states == {"published", "held", "waived", "adopted", "superseded"}

    before = lab.sql("select * from published_batch order by record_id")
    lab.land("held", {"tenant_c": 2}, "2024-03-02")
    assert {name: batch["final_decision"] for name, batch in lab.judge(command="recover").items()} == {
        "held": "PUBLISH"
    }
    assert set(lab.states("held").values()) == {"published"}
    assert lab.sql("select * from published_batch where batch_id <> 'held' order by record_id") == before
    watermark = max(row["_publication_id"] for row in STORED["rows"]["published_batch"])
    new = lab.column("select record_id from published_batch where _publication_id > %s order by 1", watermark)
    assert new == lab.landed(where="batch_id = 'held'")

    # The old fingerprints still see a change, also in the enum column, and only that batch is due.
    lab.sql("update source_events set channel = 'shop' where record_id = 'published/tenant_a/1'")
    assert {name: batch["final_decision"] for name, batch in lab.judge(command="sweep").items()} == {
        "published": "PUBLISH"
    }
    assert lab.column("select channel from published_batch where record_id = 'published/tenant_a/1'") == ["shop"]
    assert lab.judge() == {}
    for bundle in survey.bundles(lab):
        assert lab.cli("verify", bundle, "--against-ledger", "--json").json["damage"] == []


def test_nothing_that_the_release_offered_is_gone(upgraded):
    released = set((RELEASED / "0.1-surface.txt").read_text().splitlines())
    today = survey.surface(upgraded, RELEASED.parents[1] / "docs/reference/settings.schema.json")
    assert sorted(released - today) == []
