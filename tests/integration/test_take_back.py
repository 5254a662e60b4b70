"""`withdraw` and `erase`."""

from tests.support.lab import BATCH, SIGNED, reasons

WITHDRAW = ("withdraw", "--batch", BATCH, *SIGNED)
ERASE = ("erase", "--tenant", "tenant_a", *SIGNED)


def test_withdrawn_rows_stay_out_until_they_change_or_the_withdrawal_is_lifted(lab):
    lab.deliver()
    lab.run()
    two = ("--tenant", "tenant_a", "--tenant", "tenant_b")
    assert lab.cli(*WITHDRAW, *two, "--dry-run", "--json").json["row_count"] == 4
    assert lab.published() == lab.landed()
    assert lab.cli(*WITHDRAW, *two).exit_code == 0
    assert (lab.published(), lab.sql("table published_batch_current")) == (
        lab.landed(where="tenant_id = 'tenant_c'"),
        [],
    )
    assert lab.states()["tenant_a"] == "withdrawn"

    # A new column that holds nothing does not make them other rows.
    lab.sql("alter table source_events add channel text")
    lab.sql("update source_events set amount = amount / 100 where tenant_id = 'tenant_a'")
    assert reasons(lab.run()) == {("tenant_b", "WITHDRAWN")}
    assert lab.cli("adopt", "--to", "2026-09-22", *SIGNED).exit_code in (0, 20)
    assert set(lab.published("tenant_id")) == {"tenant_c"}

    assert lab.cli(*WITHDRAW, "--tenant", "tenant_b", "--undo").exit_code == 0
    assert lab.judge()[BATCH]["final_decision"] == "PUBLISH"
    assert lab.published("(record_id, amount)::text") == lab.landed("(record_id, amount)::text")

    # The rows that were first withdrawn come back from the producer.
    lab.sql("update source_events set amount = (amount * 100)::int where tenant_id = 'tenant_a'")
    assert reasons(lab.judge(command="sweep")[BATCH]) == {("tenant_a", "WITHDRAWN")}


def test_a_mistyped_or_unentitled_request_changes_nothing(lab):
    lab.declare(owners={"consumer": "finance"})
    lab.deliver()
    lab.run()
    refused = {
        "nothing published in that selection": (*WITHDRAW, "--date", "2026-01-01"),
        "for tenant tenant_x": (*WITHDRAW, "--tenant", "tenant_a", "--tenant", "tenant_x"),
        "nothing withdrawn": (*WITHDRAW, "--undo"),
        "can withdraw: --by must be finance": (*WITHDRAW, "--by", "ops"),
        "can erase: --by must be finance": (*ERASE, "--by", "ops"),
        "never judged a partition of tenant Tenant_A": (*ERASE, "--tenant", "Tenant_A"),
    }
    for said, command in refused.items():
        done = lab.cli(*command)
        assert (done.exit_code, said in done.stderr) == (2, True), done
    assert (lab.published(), lab.sql("table withdrawal"), lab.sql("table erasure")) == (lab.landed(), [], [])


def test_an_erased_tenant_leaves_all_history_and_holds_nothing_up_there_or_gone(lab):
    lab.deliver()
    lab.deliver("only a", {"tenant_a": 1}, "2026-09-21")
    lab.deliver("held", day="2026-09-23", but=["tenant_a"])
    lab.judge()
    assert lab.cli(*ERASE, "--dry-run", "--json").json["row_count"] == 3
    assert len(lab.published()) == 7
    assert lab.cli(*ERASE).exit_code == 0
    assert "tenant_a" not in lab.published("tenant_id") + lab.column("select tenant_id from published_batch_status")

    lab.deliver("later", day="2026-09-24")
    done = lab.cli("run", "--json")
    assert (done.exit_code, lab.published()) == (0, lab.landed(where="tenant_id <> 'tenant_a'"))
    bundle = lab.directory / done.json["batches"][0]["evidence"]
    assert not [path for path in bundle.rglob("*") if path.is_file() and b"tenant_a" in path.read_bytes()]

    for table in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"delete from {table} where tenant_id = 'tenant_a'")
    assert [lab.cli(command).exit_code for command in ("run", "sweep")] == [0, 0]
    assert lab.published() == lab.landed()


def test_erasing_the_only_tenant_with_rows_raises_no_alarm(lab):
    lab.declare(counts="at_least", completions=None)
    lab.deliver(tenants={"tenant_a": 2, "tenant_b": 0})
    lab.run()
    lab.cli(*ERASE)
    assert (lab.run()["final_decision"], lab.states()) == ("PUBLISH", {"tenant_b": "published"})


def test_a_lifted_withdrawal_whose_manifest_has_gone_asks_for_the_manifest(lab):
    lab.deliver()
    lab.run()
    lab.sql("truncate expected_partitions")
    for undo in ((), ("--undo",)):
        lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED, *undo)
    found = {finding["reason"] for finding in lab.run()["findings"]}
    assert ("MANIFEST_MISSING" in found, "WITHDRAWN" in found) == (True, False)


def test_withdrawn_rows_stay_out_among_late_rows_and_when_they_are_loaded_again(lab):
    lab.declare(counts="at_least", completions=None)
    lab.deliver(tenants={"tenant_a": 2})
    lab.run()
    lab.cli(*WITHDRAW)
    lab.sql("insert into source_events values ('late', 'tenant_a', '2026-09-22', %s, 1, now() - interval '1h')", BATCH)
    assert reasons(lab.run()) == {("tenant_a", "WITHDRAWN")}
    lab.sql("update source_events set loaded_at = now()")
    refused = lab.run()
    assert (reasons(refused), refused["must_act"], lab.published()) == ({("tenant_a", "WITHDRAWN")}, "producer", [])
    lab.sql("update source_events set amount = 11 where amount = 10")
    assert (lab.run()["final_decision"], lab.published()) == ("PUBLISH", lab.landed())


def test_an_erasure_takes_rows_that_were_put_in_by_hand_then_and_later(lab):
    lab.deliver()
    lab.run()
    by_hand = "insert into published_batch (record_id, tenant_id) values ('by hand', 'tenant_a')"
    lab.sql(by_hand)
    assert lab.cli(*ERASE, "--json").json["row_count"] == 3
    assert "tenant_a" not in lab.published("tenant_id")
    lab.sql(by_hand)
    assert "1 row of erased tenants" in lab.cli("sweep", "--json").json["notices"][0]
    assert "tenant_a" not in lab.published("tenant_id")
