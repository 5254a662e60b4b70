"""A waiver accepts the findings that it was given for, until it ends."""

from tests.support.lab import BATCH, DAY, SIGNED, reasons, verdicts


def waive(lab, *selection, expires="1h"):
    return lab.cli("waive", "--batch", BATCH, *selection, *SIGNED, "--expires", expires, "--json")


def test_waived_data_is_marked_and_the_finding_is_still_reported(lab):
    lab.deliver(but=["tenant_c"])
    waiver = waive(lab, "--tenant", "tenant_c", "--date", DAY).json
    waive(lab, expires="30m")
    batch = lab.judge()[BATCH]
    assert (batch["final_decision"], verdicts(batch)) == ("PUBLISH", ("pass", "pass", "fail", "pass"))
    assert [(f["reason"], f["accepted_by"], f["waiver_id"]) for f in batch["findings"]] == [
        ("MISSING_DELIVERY", "waiver", waiver["waiver_id"])
    ]
    assert [(used["waived_by"], used["database_role"]) for used in batch["waivers"]] == [("finance", "gate")]
    assert lab.states() == {
        "tenant_a": "published",
        "tenant_b": "published",
        "tenant_c": "waived",
        "tenant_zero": "published",
    }
    assert lab.judge() == {}

    lab.land(tenants={"tenant_c": 2})
    assert lab.judge()[BATCH]["waivers"] == []
    assert set(lab.states().values()) == {"published"}
    assert lab.published() == lab.landed()


def test_a_waiver_covers_neither_a_gap_that_grew_nor_a_new_one(lab):
    lab.deliver(tenants={"tenant_a": 3, "tenant_b": 3, "tenant_c": 3})
    lab.sql("delete from source_events where record_id like '%/3' and tenant_id <> 'tenant_c'")
    assert len(waive(lab).json["findings"]) == 2
    lab.sql("delete from source_events where record_id like '%/2' and tenant_id <> 'tenant_a'")
    batch = lab.run()
    assert {f["tenant_id"]: f["accepted_by"] for f in batch["findings"]} == {
        "tenant_a": "waiver",
        "tenant_b": None,
        "tenant_c": None,
    }
    assert (batch["final_decision"], lab.published()) == ("RECOVER", [])


def test_on_expiry_the_finding_reopens_and_published_rows_stay(lab):
    lab.deliver(but=["tenant_c"])
    waive(lab)
    lab.run()
    lab.sql("set session_replication_role = replica; update waiver set expires_at = now()")
    assert lab.states()["tenant_c"] == "held"
    batch = lab.judge()[BATCH]
    assert (batch["final_decision"], reasons(batch)) == ("RECOVER", {("tenant_c", "MISSING_DELIVERY")})
    assert lab.published() == lab.landed()
    assert lab.cli("waive", "--list", "--json").json == {"waivers": []}
    assert "1 expired 2026-09-23 1 finance" in " ".join(lab.cli("waive", "--list", "--all").stdout.split())
    assert "already expired" in lab.cli("waive", "--revoke", 1, *SIGNED).stderr


def test_a_waiver_that_ends_between_judgement_and_publication_lets_nothing_out(lab):
    lab.deliver(but=["tenant_c"])
    waive(lab)
    expire = "set session_replication_role = replica; update waiver set expires_at = now()"
    [batch] = lab.run_with(before_publishing=lambda: lab.sql(expire)).batches
    assert (batch.final_decision, lab.published()) == ("RECOVER", [])


def test_a_stale_batch_can_be_waived_by_its_consumer_and_the_waiver_revoked(lab):
    lab.declare(owners={"consumer": ["Finance", "risk"]})
    lab.deliver()
    lab.sql("update source_events set loaded_at = now() - interval '9 hours'")
    held = lab.cli("run").stdout
    assert "the consumer (Finance, risk) must act" in held
    refused = lab.cli("waive", "--batch", BATCH, "--by", "producer", "--reason", "fine", "--expires", "1h")
    assert (refused.exit_code, "--by must be Finance or risk" in refused.stderr) == (2, True)
    assert waive(lab, expires="2099-01-01T00:00+02:00").json["expires_at"] == "2098-12-31T22:00:00Z"
    assert lab.cli("waive", "--revoke", 1, *SIGNED, "--json").json["state"] == "revoked"
    assert lab.run()["final_decision"] == "HOLD"
    waive(lab)
    assert lab.run()["final_decision"] == "PUBLISH"
    assert set(lab.states().values()) == {"waived"}


def test_what_cannot_be_waived_is_refused_with_the_reason(lab):
    lab.deliver(but=["tenant_c"])
    lab.sql("update expected_partitions set allow_empty = true where tenant_id = 'tenant_a'")
    for done, message in (
        (waive(lab, "--tenant", "tenant_a"), "POSITIVE_COUNT_MARKED_EMPTY is a manifest finding"),
        (waive(lab, "--tenant", "tenant_c", "--tenant", "tenant_x"), "no finding to waive for tenant tenant_x"),
        (waive(lab, "--batch", "2026-09-22"), "2026-09-22"),
        (waive(lab, expires="2001-01-01"), "is in the past"),
        (waive(lab, expires="9999-12-31T23:59:59-05:00"), "over 100 years away"),
        (waive(lab, expires="soon"), "neither a duration"),
        (lab.cli("waive", "--batch", BATCH), "needs --by, --reason, --expires"),
        (lab.cli("waive", "--revoke", 9, *SIGNED), "has no waiver 9"),
    ):
        assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert (lab.sql("table waiver"), lab.sql("table judgement")) == ([], [])
