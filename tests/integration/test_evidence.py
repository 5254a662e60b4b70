"""What a bundle holds, where it goes, and `verify --against-ledger`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from partition_gate_dagster.evidence import store
from tests.support.lab import BATCH, SIGNED, feed_table
from tests.support.programs import free_port, program


def test_a_refusal_has_a_bundle_with_all_that_was_judged_and_no_payload_or_secret(lab):
    tests = {"columns": [{"name": "amount", "data_tests": ["not_null"]}]}
    lab.declare(feed_table(table=tests, owners={"producer": "billing"}))
    lab.deliver(but=["tenant_c"])
    lab.sql("update source_events set record_id = 'PAYLOAD-' || record_id")
    subprocess.run(["git", "init", "--quiet"], cwd=lab.directory, check=True)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    subprocess.run(["git", *identity, "commit", "--quiet", "--allow-empty", "-m", "x"], cwd=lab.directory, check=True)
    bundle = Path(lab.run()["evidence"])

    [receipt] = json.loads((bundle / "receipts.json").read_text())["receipts"]
    assert (receipt["batch_id"], receipt["final_decision"], receipt["must_act"]) == (BATCH, "RECOVER", "producer")
    assert receipt["authorization"]["method"] == "first seen"
    assert receipt["owners"]["producer"] == ["billing"]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=lab.directory, text=True).strip()
    assert receipt["gate_sql_revision"].endswith(f"+git.{commit}")
    run = json.loads((bundle / "run.json").read_text())
    assert {"python", "dbt-core", "postgresql", "server_timezone"} <= run["environment"].keys()
    assert run["thresholds"] == {"warn_after": 6 * 3600, "error_after": 8 * 3600}
    assert len(run["required_tests"]) == len(list(bundle.glob("dbt/compiled/test.*"))) == 5
    assert len(set(run["invocations"].values())) == 3
    lines = {
        name: len((bundle / f"{name}.jsonl").read_text().splitlines()) for name in ("manifest", "completions", "census")
    }
    assert lines == {"manifest": 4, "completions": 3, "census": 4}
    everything = "".join(path.read_text() for path in bundle.rglob("*") if path.is_file())
    assert "PAYLOAD" not in everything
    assert os.environ["PGPASSWORD"] not in everything

    subprocess.run([program("sha256sum"), "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)
    done = lab.cli("verify", bundle, "--json")
    assert done.exit_code == 20
    assert lab.column("select evidence_digest from seal") == [done.json["evidence_digest"]]
    with pytest.raises(store.EvidenceError, match="none is ever overwritten"):
        store.deposit(bundle, str(bundle))


def test_the_ledger_shows_up_a_rewritten_bundle_and_rewritten_rows_but_not_a_later_publication(lab):
    lab.deliver()
    first = lab.run()["evidence"]

    def check(bundle):
        done = lab.cli("verify", bundle, "--against-ledger", "--json")
        return done.exit_code, done.json["partitions_compared"], " ".join(done.json["damage"])

    assert check(first) == (0, 4, "")
    assert lab.column("select count(*) from publication join seal using (gate_run_id, evidence_digest)") == [1]
    lab.sql("alter table source_events add note text; update source_events set amount = 1 where tenant_id = 'tenant_a'")
    second = lab.run()["evidence"]
    assert (check(first), check(second)) == ((0, 3, ""), (0, 4, ""))

    lab.sql("update published_batch set amount = 0 where tenant_id = 'tenant_b'")
    lab.sql("insert into published_batch (_gate_batch_id, _gate_tenant_id) values (%s, 'smuggled')", BATCH)
    exit_code, _, damage = check(first)
    assert exit_code == 1
    assert "rows of tenant_b on 2026-09-22" in damage
    assert "rows of smuggled" in damage

    lab.sql("set session_replication_role = replica; update seal set evidence_digest = 'another'")
    assert "sealed another bundle" in check(first)[2]
    lab.sql("drop schema analytics_partition_gate cascade")
    assert "has no sealed run" in check(first)[2]
    assert lab.cli("verify", first).exit_code == 0


def test_a_run_whose_required_test_never_ran_is_incomplete(lab):
    lab.deliver()
    lab.write("tests/broken.sql", "select no_such_column from {{ source('landing', 'source_events') }}")
    done = lab.cli("verify", lab.run()["evidence"])
    assert done.exit_code == 1
    assert "The required test broken did not run" in done.stdout
    assert "Incomplete" in done.stdout


def test_bundles_go_to_s3_and_nothing_is_published_while_they_cannot(lab, monkeypatch):
    import s3fs
    from moto.server import ThreadedMotoServer

    port = free_port()
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    s3fs.S3FileSystem.clear_instance_cache()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        lab.declare(evidence="s3://audit/gate")
        lab.deliver()
        refused = lab.run()
        assert (refused["final_decision"], refused["evidence"], lab.published()) == ("UNKNOWN", None, [])
        assert "could not be written to s3://audit/gate/source_events/" in refused["problems"][0]

        s3fs.S3FileSystem().mkdir("audit", region_name="eu-west-1")
        bundle = lab.run()["evidence"]
        assert bundle.startswith("s3://audit/gate/source_events/")
        assert lab.cli("verify", bundle, "--against-ledger").exit_code == 0
        s3fs.S3FileSystem().pipe(f"{bundle}/findings.jsonl", b"{}")
        assert "findings.jsonl was altered" in lab.cli("verify", bundle).stdout

        assert "s3://audit/gate/source_events can be written and read" in lab.cli("doctor").stdout
        deny = {"Effect": "Deny", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::audit/*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [deny]})
        s3fs.S3FileSystem().call_s3("put_bucket_policy", Bucket="audit", Policy=policy)
        examined = lab.cli("doctor")
        assert examined.exit_code == 1
        assert "Cannot read the bundle s3://audit/gate/source_events/" in examined.stdout
    finally:
        server.stop()
        s3fs.S3FileSystem.clear_instance_cache()


def test_history_tells_a_batchs_story_in_order(lab):
    lab.deliver(but=["tenant_c"])
    lab.run()
    lab.deliver(tenants={"tenant_d": 1})
    lab.cli("waive", "--batch", BATCH, *SIGNED, "--expires", "1h")
    lab.run()
    lab.cli("waive", "--revoke", 1, "--by", "audit", "--reason", "too long")
    lab.cli("authorize", "--batch", BATCH, "--revision", "r1", *SIGNED)
    events = lab.cli("history", "--batch", BATCH, "--json").json["events"]
    assert [event["event"] for event in events] == [
        *("authorized", "judged", "judged", "waived", "extended", "judged", "published", "waiver revoked", "authorized")
    ]
    told = " ".join(lab.cli("history", "--batch", BATCH).stdout.split())
    for line in (
        "revision r1, first seen",
        "RECOVER: 1 MISSING_DELIVERY",
        "waiver 1 by finance (role gate): agreed with the producer",
        "1 partition added to revision r1",
        "publication 1: 5 rows in 5 partitions written",
        "waiver 1 by audit (role gate): too long",
    ):
        assert line in told
