"""The project or the tables change under a ledger that has history."""

import re

from tests.support.lab import BATCH, SIGNED, feed_table


def test_settings_that_would_cut_the_ledger_off_from_its_rows_are_refused(lab):
    lab.deliver()
    lab.run()
    published = lab.published("(record_id, _publication_id)::text")
    for settings, said in [
        ({"batch": None}, "another batch, tenant or date"),
        ({"tenant": "upper(tenant_id)"}, "Go back to tenant: tenant_id"),
        ({"publish_as": "elsewhere"}, "Put partition_gate.publish_as back"),
    ]:
        lab.declare(**settings)
        done = lab.cli("run")
        assert (done.exit_code, said in done.stderr) == (2, True), done
    lab.declare(tenant="lower(tenant_id)", timezone="Europe/Berlin")
    assert (lab.run()["final_decision"], lab.published("(record_id, _publication_id)::text")) == ("PUBLISH", published)


def test_a_second_project_does_not_share_the_ledger_unwarned(lab):
    lab.deliver()
    lab.run()
    project = lab.directory / "dbt_project.yml"
    project.write_text(re.sub("^name: .*", "name: theirs", project.read_text()))
    lab.sql("create table their_events as table source_events")
    lab.declare(feed_table(table={"identifier": "their_events"}))
    done = lab.cli("run")
    assert (done.exit_code, "Two projects cannot share a ledger" in done.stderr) == (2, True)
    lab.declare()
    assert "Two projects cannot share a ledger" in lab.cli("run", "--json").json["notices"][0]


def test_after_a_column_is_renamed_as_advised_nothing_turns_red(lab):
    lab.land("history", day="2026-09-01")
    lab.cli("adopt", "--to", "2026-09-01", *SIGNED)
    lab.deliver()
    evidence = lab.directory / lab.run()["evidence"]
    published = lab.published("(record_id, _publication_id)::text")
    lab.sql("alter table source_events rename amount to price")
    lab.sql(lab.run()["problems"][0].split("If it was renamed to price, run `")[1].partition("`")[0])
    assert [lab.cli(command).exit_code for command in ("run", "sweep")] == [0, 0]
    assert lab.published("(record_id, _publication_id)::text") == published
    assert set(lab.column("select state from published_batch_status")) == {"adopted", "published"}
    assert lab.cli("verify", evidence, "--against-ledger").exit_code == 0
    assert len(lab.sql("select price from published_batch_current")) == 6


def test_a_tenant_is_renamed_in_many_batches_with_one_authorization(lab):
    lab.deliver()
    lab.deliver("next", day="2026-09-23")
    lab.judge()
    for table in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"update {table} set tenant_id = 'acme' where tenant_id = 'tenant_a'")
    assert lab.cli("run").exit_code == 20
    assert lab.cli("authorize", "--from", "2026-01-01", "--to", "2026-01-02", *SIGNED).exit_code == 2
    assert lab.cli("authorize", "--from", "2026-09-22", "--to", "2026-09-23", *SIGNED).exit_code == 0
    removed = lab.judge()[BATCH]["publication"]["removed"]
    assert removed == [{"batch_id": BATCH, "cause": "dropped", "partitions": 1, "rows": 2}]
    assert lab.published("(record_id, tenant_id)::text") == lab.landed("(record_id, tenant_id)::text")
