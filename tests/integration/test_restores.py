"""A published table or a ledger comes back from an older backup, or the whole database moves."""

import subprocess
from pathlib import Path

import pytest

from tests.support.backups import back_up, restore
from tests.support.lab import BATCH, DAY, SIGNED


@pytest.fixture
def published(lab):
    """Back up one published batch, then restate one of its partitions, and publish another batch."""
    lab.declare(overlap="replace")
    lab.deliver()
    lab.run()
    back_up(lab)
    lab.deliver("fix", {"tenant_a": 1})
    lab.deliver("next", day="2026-09-23")
    lab.judge()
    return lab.published()


@pytest.mark.parametrize("what", ["table", "ledger"])
def test_a_run_notices_a_restore_says_so_and_mends_it(lab, published, what):
    before = dict(lab.sql("select record_id, _publication_id from published_batch"))
    restore(lab, what)
    if what == "ledger":
        lab.sql("select setval(oid, 1) from pg_class where relkind = 'S' and relname like 'publication%'")
    lab.deliver("after", {"tenant_a": 1}, "2026-09-24")
    done = lab.cli("run", "--json")
    assert (done.exit_code, lab.published()) == (0, sorted([*published, "after/tenant_a/1"]))
    assert "out of step with the ledger" in done.json["notices"][0]
    assert set(lab.column("select state from published_batch_status")) == {"published", "superseded"}
    for record, publication in lab.sql("select record_id, _publication_id from published_batch"):
        assert publication == before.get(record) or publication > max(before.values())
    assert lab.cli("sweep", "--json").json["notices"] == []


def test_an_audit_does_not_change_the_state_of_rows_that_were_found_after_a_restore(lab, published):
    restore(lab, "ledger")
    lab.sql("delete from source_events where batch_id = 'next' and tenant_id = 'tenant_a'")
    assert lab.run("next")["final_decision"] == "RECOVER"
    states = lab.states("next")
    assert states["tenant_b"] == "adopted"
    lab.sql("delete from source_events where batch_id = 'next' and tenant_id = 'tenant_b'")
    lab.run("next", "--audit-only")
    assert lab.states("next") == states


def test_rows_that_were_erased_or_withdrawn_do_not_come_back_with_a_restored_table(lab):
    lab.deliver()
    lab.run()
    back_up(lab)
    lab.cli("erase", "--tenant", "tenant_a", *SIGNED)
    lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_b", *SIGNED)
    restore(lab, "table")
    assert "4 rows that had been taken out" in lab.cli("run", "--json").json["notices"][0]
    assert (set(lab.published("tenant_id")), lab.states()["tenant_b"]) == ({"tenant_c"}, "withdrawn")


def test_after_a_dump_into_a_database_of_another_name_all_is_as_it_was(lab, postgres, monkeypatch):
    lab.sql("create type landing.kind as enum ('sale'); alter table source_events add kind landing.kind default 'sale'")
    lab.deliver()
    evidence = lab.directory / lab.run()["evidence"]
    binaries = Path(*lab.column("select setting from pg_config where name = 'BINDIR'"))
    dump = subprocess.check_output([binaries / "pg_dump"])
    postgres.create_database("moved")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("PGDATABASE", "moved")
            subprocess.run([binaries / "psql", "-qXv", "ON_ERROR_STOP=1"], input=dump, check=True)
            assert len(lab.sql("table published_batch_current")) == 6
            assert lab.cli("verify", evidence, "--against-ledger").exit_code == 0
            swept = lab.cli("sweep", "--json").json
            assert (swept["batches"], swept["notices"]) == ([], [])
    finally:
        lab.sql("drop database moved (force)")


def test_a_restore_is_noticed_though_the_last_changes_cancel_out(lab):
    lab.deliver()
    lab.run()
    lab.sql("create table backup as table published_batch")
    lab.cli("erase", "--tenant", "tenant_a", *SIGNED)
    lab.deliver("next", {"tenant_b": 1}, "2026-09-23")
    lab.judge()
    lab.cli("withdraw", "--batch", "next", *SIGNED)
    lab.sql("truncate published_batch; insert into published_batch table backup")
    lab.cli("run")
    assert set(lab.published("tenant_id")) == {"tenant_b", "tenant_c"}


def test_losing_a_restatements_rows_does_not_bring_the_older_batch_back(lab):
    lab.declare(overlap="replace")
    for batch in (BATCH, "fix"):
        lab.deliver(batch, {"tenant_a": 2})
        lab.judge()
    lab.sql("truncate published_batch; delete from source_events where record_id = 'fix/tenant_a/1'")
    lab.judge("--batch", BATCH, "--batch", "fix")
    assert (lab.published(), lab.states(), lab.states("fix")) == ([], {"tenant_a": "superseded"}, {"tenant_a": "held"})


@pytest.mark.parametrize("older", ["adopted", "purged"])
def test_a_restatement_goes_out_again_over_restored_rows_that_have_no_manifest(lab, older):
    lab.declare(overlap="replace")
    if older == "adopted":
        lab.land(tenants={"tenant_a": 2})
        lab.cli("adopt", "--to", DAY, *SIGNED)
    else:
        lab.deliver(tenants={"tenant_a": 2})
        lab.run()
        lab.sql("delete from expected_partitions; delete from source_events")
    back_up(lab)
    lab.deliver("fix", {"tenant_a": 1})
    lab.sql("update expected_partitions set manifest_created_at = now()")
    lab.judge()
    restore(lab, "table")
    assert lab.published("batch_id") == [BATCH, BATCH]
    assert (lab.cli("run").exit_code, lab.published("batch_id")) == (0, ["fix"])


def test_rows_found_after_a_restore_are_not_replaced_by_a_batch_that_is_no_newer(lab):
    lab.declare(overlap="replace")
    lab.judge()
    back_up(lab)
    lab.deliver()
    lab.run()
    published = lab.published()
    restore(lab, "ledger")
    lab.deliver("tied", {"tenant_a": 1})
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '1 hour'")
    assert [one["reason"] for one in lab.run("tied")["findings"]] == ["PARTITION_ALREADY_PUBLISHED"]
    assert lab.published() == published


def test_rows_found_after_a_restore_leave_when_their_line_is_taken_out_and_authorized(lab):
    lab.deliver()
    lab.run()
    back_up(lab)
    lab.sql("update source_events set amount = 1, loaded_at = now()")
    lab.run()
    restore(lab, "table")
    for table in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"delete from {table} where tenant_id = 'tenant_b'")
    lab.cli("authorize", "--batch", BATCH, *SIGNED)
    assert (lab.cli("run").exit_code, lab.published()) == (0, lab.landed())


def test_settled_rows_that_a_restore_has_lost_can_be_withdrawn_before_they_go_out_again(lab):
    lab.declare(landing_retention="1d")
    lab.judge()
    back_up(lab)
    lab.deliver()
    lab.run()
    lab.run()
    restore(lab, "table")
    assert lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED).exit_code == 0
    assert (lab.states()["tenant_b"], lab.cli("run").exit_code, lab.published()) == ("held", 20, [])


def test_withdrawn_rows_stay_out_when_a_restored_table_has_lost_their_restatement(lab):
    lab.declare(overlap="replace")
    lab.deliver(tenants={"tenant_a": 2})
    lab.run()
    back_up(lab)
    lab.cli("withdraw", "--batch", BATCH, *SIGNED)
    lab.deliver("fix", {"tenant_a": 1})
    lab.sql("update expected_partitions set manifest_created_at = now() where batch_id = 'fix'")
    assert lab.run("fix")["final_decision"] == "PUBLISH"
    restore(lab, "table")
    lab.sql("delete from source_events where batch_id = 'fix'")
    assert (lab.cli("run").exit_code, lab.published()) == (20, [])


def test_a_withdrawal_covers_the_newer_rows_that_a_restored_table_has_lost(lab):
    lab.deliver(tenants={"tenant_a": 2})
    lab.run()
    back_up(lab)
    lab.sql("update source_events set amount = 1, loaded_at = now()")
    lab.run()
    restore(lab, "table")
    lab.cli("withdraw", "--batch", BATCH, *SIGNED)
    assert (lab.cli("run").exit_code, lab.published()) == (20, [])
    lab.sql("update source_events set amount = 2, loaded_at = now()")
    assert (lab.cli("run").exit_code, lab.published("amount")) == (0, [2, 2])


def test_a_withdrawal_that_is_repeated_after_a_late_row_still_covers_the_rows_that_went_out(lab):
    lab.deliver(tenants={"tenant_a": 2})
    lab.run()
    back_up(lab)
    lab.cli("withdraw", "--batch", BATCH, *SIGNED)
    lab.sql("insert into source_events select * from source_events limit 1")
    restore(lab, "ledger")
    assert lab.cli("withdraw", "--batch", BATCH, *SIGNED).exit_code == 0
    lab.sql("delete from source_events where ctid = (select max(ctid) from source_events)")
    assert (lab.cli("run").exit_code, lab.published(), lab.states()) == (20, [], {"tenant_a": "withdrawn"})
    lab.sql("update source_events set amount = 2, loaded_at = now()")
    assert (lab.cli("run").exit_code, lab.published("amount")) == (0, [2, 2])


def test_a_withdrawal_that_was_repeated_for_a_restored_ledger_outlasts_a_restore_of_the_table(lab):
    lab.deliver(tenants={"tenant_a": 2})
    lab.run()
    back_up(lab)
    for what in ("ledger", "table"):
        assert lab.cli("withdraw", "--batch", BATCH, *SIGNED).exit_code == 0
        restore(lab, what)
    assert (lab.cli("run").exit_code, lab.published()) == (20, [])


def test_a_restored_ledger_does_not_undo_a_restatement_whose_manifest_has_gone(lab):
    lab.declare(overlap="replace")
    lab.judge()
    back_up(lab)
    for batch in (BATCH, "fix"):
        lab.deliver(batch, {"tenant_a": 1})
        lab.sql("update expected_partitions set manifest_created_at = now() where batch_id = %s", batch)
        lab.judge()
    lab.sql("delete from expected_partitions where batch_id = 'fix'")
    restore(lab, "ledger")
    assert [one["reason"] for one in lab.run()["findings"]] == ["PARTITION_ALREADY_PUBLISHED"]
    assert lab.published("batch_id") == ["fix"]

    lab.deliver("later", {"tenant_a": 1})
    lab.sql("update expected_partitions set manifest_created_at = now() where batch_id = 'later'")
    assert (lab.run("later")["final_decision"], lab.published("batch_id")) == ("PUBLISH", ["later"])


def test_a_withdrawal_that_was_lifted_stays_lifted_in_a_restored_table(lab):
    lab.deliver()
    lab.run()
    back_up(lab)
    for undo in ((), ("--undo",)):
        lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED, *undo)
    lab.run()
    published = lab.published()
    restore(lab, "table")
    lab.sql("truncate source_events")
    assert (lab.cli("run").exit_code, lab.published()) == (0, published)


def test_a_withdrawal_and_an_erasure_can_be_repeated_for_what_a_restored_ledger_never_saw(lab):
    lab.deliver()
    lab.run()
    back_up(lab)
    lab.deliver("next", {"tenant_b": 2, "newcomer": 2}, "2026-09-23")
    lab.judge()
    rulings = [
        ("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED),
        ("withdraw", "--batch", "next", "--tenant", "tenant_b", *SIGNED),
        ("erase", "--tenant", "newcomer", *SIGNED),
    ]
    assert [lab.cli(*ruling).exit_code for ruling in rulings] == [0, 0, 0]
    published = lab.published()
    restore(lab, "ledger")
    assert [lab.cli(*ruling).exit_code for ruling in rulings] == [0, 0, 0]
    assert (lab.cli("run").exit_code, lab.published()) == (20, published)
    assert (lab.states()["tenant_a"], lab.states("next")) == ("withdrawn", {"tenant_b": "withdrawn"})
