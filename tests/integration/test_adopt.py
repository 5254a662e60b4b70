"""`adopt` publishes history that has no manifests, marks it so, and overrules no refusal."""

from tests.support.lab import BATCH, DAY, SIGNED, reasons

ROWS = {"tenant_a": 2, "tenant_b": 1}


def test_history_is_adopted_once_and_only_where_nothing_speaks_against_it(lab):
    for batch, day in (("old", "01"), ("older", "02"), ("spans", "03"), ("twin 1", "04"), ("twin 2", "04")):
        lab.land(batch, ROWS, f"2026-08-{day}")
    lab.land("spans", {"tenant_c": 1}, "2026-09-01")
    lab.land("later", ROWS, "2026-09-02")
    lab.deliver("refused", ROWS, "2026-08-05", but=["tenant_b"])
    lab.sql("update source_events set loaded_at = now() - interval '1 year' where batch_id like 'old%'")
    assert lab.judge("--batch", "refused", "--batch", "old")["old"]["final_decision"] == "REJECT_MANIFEST"
    assert lab.cli("adopt", "--to", "2026-08-31", "--by", " ", "--reason", "history").exit_code == 2

    done = lab.cli("adopt", "--to", "2026-08-31", *SIGNED, "--json")
    assert done.exit_code == 20
    assert {batch["batch_id"]: batch["final_decision"] for batch in done.json["batches"]} == {
        "old": "ADOPT",
        "older": "ADOPT",
    }
    assert done.json["left_out"].keys() == {"spans", "twin 1", "twin 2", "refused"}
    assert lab.published() == lab.landed(where="batch_id like 'old%'")
    assert lab.states("old") == dict.fromkeys(ROWS, "adopted")
    lab.land(None, ROWS, "2026-08-06")
    again = lab.cli("adopt", "--to", "2026-08-31", *SIGNED, "--json").json
    assert (again["batches"], "(no batch)" in again["left_out"]) == ([], True)
    assert lab.judge().keys() == {"spans", "twin 1", "twin 2", "refused", "later", None}


def test_adopted_rows_stand_until_a_manifest_verifies_or_restates_them(lab):
    lab.declare(overlap="replace")
    for batch, day in (("verified", "01"), ("restated", "02"), ("grown", "03")):
        lab.land(batch, ROWS, f"2026-08-{day}")
    lab.cli("adopt", "--to", "2026-08-31", *SIGNED)

    lab.expect("verified", ROWS, "2026-08-01")
    lab.deliver("restatement", ROWS, "2026-08-02")
    lab.land("grown", {"stranger": 1}, "2026-08-03")
    judged = lab.judge()
    assert [judged[batch]["final_decision"] for batch in ("verified", "restatement")] == ["PUBLISH"] * 2
    assert lab.states("verified") == dict.fromkeys(ROWS, "published")
    assert lab.states("restated") == dict.fromkeys(ROWS, "superseded")
    assert judged["grown"]["final_decision"] == "ADOPT"
    assert lab.published() == lab.landed(where="batch_id <> 'restated'")
    assert lab.judge() == {}

    # Rows of a later date than the adoption's are not history.
    lab.land("grown", {"newcomer": 1}, "2026-09-01")
    assert (None, "MANIFEST_MISSING") in reasons(lab.judge()["grown"])
    assert "newcomer" not in lab.published("tenant_id")


def test_adopted_history_follows_its_landing_rows_and_stays_adopted(lab):
    lab.declare(max_removed="10%")
    lab.land(tenants={"tenant_a": 20, "tenant_b": 20})
    lab.sql("truncate delivery_completion")
    lab.cli("adopt", "--to", DAY, *SIGNED)
    whole_rows = "(record_id, amount, channel)::text"

    lab.sql("alter table source_events add channel text default 'pos'; delete from source_events where amount = 200")
    lab.sql("update source_events set amount = 10.01, loaded_at = now() where amount = 10")
    done = lab.cli("run", "--json")
    assert (done.exit_code, done.json["batches"][0]["final_decision"]) == (0, "ADOPT")
    assert (lab.published(whole_rows), set(lab.states().values())) == (lab.landed(whole_rows), {"adopted"})
    assert lab.cli("verify", lab.directory / done.json["batches"][0]["evidence"], "--json").json["damage"] == []

    published = lab.published()
    lab.sql("delete from source_events where tenant_id = 'tenant_b' and amount > 100")
    refused = lab.judge(command="sweep")[BATCH]
    still_open = {(one["tenant_id"], one["reason"]) for one in refused["findings"] if not one["accepted_by"]}
    assert (refused["final_decision"], still_open) == ("RECOVER", {("tenant_b", "ROWS_REMOVED")})
    assert lab.published() == published

    # The advice for rows that were meant to go.
    lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_b", *SIGNED)
    assert (lab.cli("run").exit_code, lab.published(), set(lab.states().values())) == (0, lab.landed(), {"adopted"})

    lab.sql("truncate source_events")
    assert (lab.judge(command="sweep"), lab.run()["final_decision"], len(lab.published())) == ({}, "ADOPT", 29)
