"""`manifest load`, `complete` and `record_completion` write what the producer said, once, or nothing."""

import os
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import s3fs
from moto.server import ThreadedMotoServer

from partition_gate_dagster import GateError, record_completion
from tests.support.lab import BATCH, DAY
from tests.support.programs import free_port

HEADER = "batch,tenant,date,rows\n"
FILE = f'{HEADER}b1,007,{DAY},2\nb1,"o\'hare, ""\\N""",{DAY},0\n'


def load(lab, content, *arguments):
    lab.write("control.csv", content)
    return lab.cli("manifest", "load", lab.directory / "control.csv", *arguments)


def test_a_file_loads_once_and_other_content_needs_another_revision(lab):
    lines = "select batch_id, tenant_id, expected_row_count, allow_empty, manifest_revision from expected_partitions"
    first = [("b1", "007", 2, False, "r1"), ("b1", 'o\'hare, "\\N"', 0, True, "r1")]
    assert load(lab, FILE, "--revision", "r1", "--json").json["batches"] == [
        {"batch_id": "b1", "manifest_revision": "r1", "partitions": 2, "written": True}
    ]
    assert "already has 1 batch" in load(lab, FILE.replace(DAY, "22 Sep 2026"), "--revision", "r1").stdout

    another_batch = f"b2,007,{DAY},1\n"
    for changed in (FILE.replace(",2\n", ",3\n"), f"{FILE}b1,new,{DAY},1\n", f"{HEADER}b1,007,{DAY},2\n"):
        refused = load(lab, changed + another_batch, "--revision", "r1")
        assert (refused.exit_code, "1 partition would change" in refused.stderr) == (2, True)
    assert sorted(lab.sql(lines)) == first

    assert load(lab, FILE + another_batch, "--revision", "r1").exit_code == 0
    assert load(lab, f"{HEADER}b1,007,{DAY},3\n", "--revision", "r2").exit_code == 0
    assert sorted(lab.sql(lines)) == sorted([*first, ("b2", "007", 1, False, "r1"), ("b1", "007", 3, False, "r2")])


def test_each_tenants_file_adds_to_its_revision_and_changes_no_line(lab):
    def files(*lines):
        for number, line in enumerate(lines):
            lab.write(f"{number}.ctl", f"tenant,rows\n{line}\n")
        paths = [lab.directory / f"{number}.ctl" for number in range(len(lines))]
        return ("manifest", "load", *paths, "--batch", "b1", "--set", f"date={DAY}")

    assert "Loaded 2 partitions" in lab.cli(*files("a,1", "b,2"), "--revision", "r1", "--add").stdout
    assert "give --add" in lab.cli(*files("c,3"), "--revision", "r1").stderr
    assert "not as revision unversioned" in lab.cli(*files("c,3"), "--add").stderr
    assert "1 partition would change, such as b on" in lab.cli(*files("b,9", "c,3"), "--revision", "r1", "--add").stderr
    assert "Loaded 1 partition" in lab.cli(*files("b,2", "c,3"), "--revision", "r1", "--add").stdout
    assert lab.sql("select tenant_id, expected_row_count from expected_partitions order by 1") == [
        ("a", 1),
        ("b", 2),
        ("c", 3),
    ]
    assert lab.column("select count(distinct manifest_created_at) from expected_partitions") == [1]
    assert "must list them all" in lab.cli(*files("c,4"), "--revision", "r2").stderr


def test_a_control_total_is_loaded_exactly_or_not_at_all(lab):
    lab.declare(totals={"Net Total": "amount"})
    content = f"batch,tenant,date,rows,net_total\nb1,a,{DAY},2,12345678901234567.895\n"
    assert "has no column Net Total" in load(lab, content).stderr
    lab.sql('alter table expected_partitions add "Net Total" numeric(30, 2)')
    assert "would round 12345678901234567.895" in load(lab, content).stderr
    lab.sql('alter table expected_partitions alter "Net Total" type numeric')
    assert "no control total Net Total" in load(lab, FILE).stderr
    assert [load(lab, text).exit_code for text in (content, content.replace("895", "8950"))] == [0, 0]
    assert "would change" in load(lab, content.replace("895", "896")).stderr
    assert lab.column('select "Net Total" from expected_partitions') == [Decimal("12345678901234567.895")]
    printed = lab.cli("manifest", "read", lab.directory / "control.csv", "--json").json
    assert printed["partitions"][0]["Net Total"] == "12345678901234567.896"


def test_a_load_follows_the_tables_own_columns_and_the_feeds_zone(lab):
    lab.sql(
        "drop table expected_partitions; create table landing.expected_partitions"
        " (tenant_id varchar(3), business_date date, expected_row_count int, delivery_deadline timestamptz)"
    )
    lab.declare(batch=None, timezone="Asia/Tokyo")
    assert "does not fit its column" in load(lab, FILE).stderr
    assert "has no column manifest_revision" in load(lab, FILE, "--revision", "r1").stderr
    for _ in range(2):
        assert load(lab, f"tenant,date,rows\n007,{DAY},2", "--set", "deadline=2026-09-23 09:00").exit_code == 0
    assert lab.sql("table expected_partitions") == [("007", date(2026, 9, 22), 2, datetime(2026, 9, 23, tzinfo=UTC))]


def test_a_completion_proves_an_empty_partition_and_can_be_taken_back(lab):
    lab.deliver(but=["tenant_zero"])
    partition = ("complete", "--batch", BATCH, "--tenant", "tenant_zero", "--date", DAY, "--revision", "r1")
    assert "Give --rows" in lab.cli(*partition).stderr
    assert "which is r1. If it should" in lab.cli(*partition[:-2], "--rows", "0").stderr
    done = lab.cli(*partition, "--rows", "0", "--json")
    assert (done.json["recorded"], "Note" in done.stderr) == (1, False)
    assert lab.run()["final_decision"] == "PUBLISH"
    lab.cli(*partition, "--unfinished")
    assert lab.run()["final_decision"] == "RECOVER"


def test_a_loaders_completion_commits_with_its_rows_or_not_at_all(lab):
    partition = {"tenant": "100%s's", "business_date": DAY, "batch": 7}
    with closing(lab.connect(autocommit=False)) as connection:
        record_completion(connection, "landing.delivery_completion", **partition, row_count=1)
        connection.rollback()
        record_completion(connection, "landing.delivery_completion", **partition, row_count=2)
        for table, changes, complaint in (
            ("delivery_completion", {}, "must give its number of rows"),
            ("delivery_completion", {"row_count": -1}, "whole number"),
            ("delivery_completion", {"row_count": 1, "batch": None}, "must name its batch"),
            ("delivery_completion", {"business_date": "22/09/2026"}, "must be a date"),
            ("source_events", {}, "not a completions table"),
            ("nowhere", {}, "does not exist"),
        ):
            with pytest.raises(GateError, match=complaint):
                record_completion(connection, table, **partition | changes)
        connection.commit()
    assert [row[:6] for row in lab.sql("table delivery_completion")] == [
        ("7", "100%s's", date(2026, 9, 22), "unversioned", True, 2)
    ]


def test_a_marker_vouches_only_for_what_was_finished_when_it_was_written(lab):
    files = {
        f"own/tenant=a%2Fb/date={DAY}/_SUCCESS": 100,
        f"own/tenant=a%2Fb/date={DAY}/._SUCCESS.crc": 101,
        f"own/tenant=rewritten/date={DAY}/_SUCCESS": 100,
        f"own/tenant=rewritten/date={DAY}/part-0": 101,
        f"own/tenant=unmarked/date={DAY}/part-0": 100,
        f"own/tenant=one_hour/date={DAY}/hour=1/_SUCCESS": 100,
        f"own/tenant=undeclared/date={DAY}/_SUCCESS": 100,
        f"own/tenant=split/date={DAY}/_SUCCESS": 100,
        f"other/tenant=split/date={DAY}/part-0": 100,
        "job/_SUCCESS": 200,
        f"job/date={DAY}/tenant=before/part-0": 199,
        f"job/date={DAY}/tenant=after/part-0": 201,
        f"job/_temporary/0/date={DAY}/tenant=attempt/part-0": 100,
    }
    for name, modified in files.items():
        lab.write(f"export/{name}", "")
        os.utime(lab.directory / "export" / name, (modified, modified))
    tenants = ("a/b", "rewritten", "unmarked", "one_hour", "split", "before", "after", "attempt")
    lab.expect(tenants=dict.fromkeys(tenants, 3))
    command = ("complete", "--markers", lab.directory / "export", "--batch", BATCH, "--revision", "r1", "--json")

    assert "--rows-from-manifest" in lab.cli(*command).stderr
    assert [lab.cli(*command, "--rows-from-manifest").json["recorded"] for _ in range(2)] == [2, 0]
    recorded = "select tenant_id, declared_row_count, extract(epoch from completed_at) from delivery_completion"
    assert sorted(lab.sql(recorded)) == [("a/b", 3, 100), ("before", 3, 200)]


@pytest.fixture
def bucket(monkeypatch):
    port = free_port()
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", settings["ENDPOINT_URL"])
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    s3fs.S3FileSystem.clear_instance_cache()
    store = s3fs.S3FileSystem(endpoint_url=settings["ENDPOINT_URL"])
    store.mkdir("exports", region_name="eu-west-1")
    yield store
    server.stop()
    s3fs.S3FileSystem.clear_instance_cache()


def test_a_manifest_and_its_markers_are_read_from_s3(lab, bucket):
    bucket.pipe("exports/control.csv", FILE.encode())
    bucket.pipe(f"exports/batch=b1/tenant=007/date={DAY}/_SUCCESS", b"")
    for folder in ("batch=b1/", f"batch=b1/tenant=007/date={DAY}/", "batch=b1/tenant=007_$folder$"):
        bucket.call_s3("put_object", Bucket="exports", Key=folder, Body=b"")
    assert "no such file" in lab.cli("manifest", "load", "s3://exports/missing.csv").stderr
    assert lab.cli("manifest", "load", "s3://exports/control.csv").exit_code == 0
    assert lab.cli("complete", "--markers", "s3://exports/", "--rows-from-manifest").exit_code == 0
    assert lab.sql("select batch_id, tenant_id, declared_row_count from delivery_completion") == [("b1", "007", 2)]
