"""Every command can be pointed at a dbt target, and some targets are not gated."""

import shlex

import psycopg2
import pytest
import yaml

from tests.support.lab import BATCH, SIGNED


def test_target_and_profiles_dir_choose_the_ledger_and_are_repeated_in_advice(lab, tmp_path):
    [(name, profile)] = yaml.safe_load((lab.directory / "profiles.yml").read_text()).items()
    profile["outputs"]["prod"] = profile["outputs"]["default"] | {"schema": "prod"}
    (tmp_path / "profiles.yml").write_text(yaml.safe_dump({name: profile}))
    where = ("--target", "prod", "--profiles-dir", str(tmp_path))
    lab.deliver(but=["tenant_c"])

    held = lab.cli("run", *where)
    assert held.exit_code == 20
    assert shlex.join(where) in held.stdout
    assert lab.column("select nspname from pg_namespace where nspname like '%%partition_gate'") == [
        "prod_partition_gate"
    ]
    assert [gap["batch_id"] for gap in lab.cli("missing", "--json", *where).json["partitions"]] == [BATCH]
    assert "has no target `prod`" in lab.cli("status", "--target", "prod").stderr


def test_a_repeated_feed_is_refused(lab):
    done = lab.cli("status", "--feed", "orders", "--feed", "items")
    assert (done.exit_code, done.stderr) == (2, "This command takes one --feed, and was given 2: orders, items.\n")


def test_init_writes_a_missing_profile_where_it_was_told_to_look(lab, tmp_path):
    assert lab.cli("init", "--target", "ci", "--profiles-dir", tmp_path).exit_code == 0
    assert lab.cli("migrate", "--target", "ci", "--profiles-dir", tmp_path).exit_code == 0


BY_PARTITION = """
{{ config(materialized='incremental',
    pre_hook="{{ partition_gate.delete_changed_partitions(ref('published_batch')) }}") }}
select _gate_tenant_id, _gate_business_date, _partition_version, sum(amount) as amount
from ({{ partition_gate.changed_partitions(ref('published_batch')) }}) as changed
group by 1, 2, 3
"""


def test_an_ungated_target_has_a_view_that_models_can_read_and_the_gate_never_takes_for_its_table(lab):
    def build():
        assert lab.dbt("build").failures() == []
        return dict(lab.sql("select _gate_tenant_id, amount from totals"))

    lab.write("models/totals.sql", BY_PARTITION)
    lab.write("models/reader.sql", "select * from {{ ref('published_batch') }}")
    lab.land(tenants={"a": 2, "b": 1})
    # A name that only contains the target's is another target.
    lab.declare(ungated_targets="default_2")
    assert build() == {}

    lab.declare(ungated_targets=["ci", "default"], tenant="upper(tenant_id) -- a remark")
    assert build() == {"A": 30, "B": 10}
    lab.sql("update source_events set amount = 11, loaded_at = now() where tenant_id = 'b'")
    assert build() == {"A": 30, "B": 11}
    assert lab.sql("select distinct _gate_batch_id, _publication_id < 0 from reader") == [(BATCH, True)]
    with pytest.raises(psycopg2.errors.ObjectNotInPrerequisiteState):
        lab.sql("delete from published_batch")

    for command in (["run"], ["recover"], ["erase", "--tenant", "A", *SIGNED]):
        refused = lab.cli(*command)
        assert (refused.exit_code, "does not run in target `default`" in refused.stderr) == (2, True)
    assert "does not run in target `default`" in lab.cli("doctor").stdout
    assert lab.column("select to_regnamespace('analytics_partition_gate')") == [None]

    lab.declare()
    refused = lab.cli("run")
    assert (refused.exit_code, "Run `dbt run --select published_batch`" in refused.stderr) == (2, True)
    assert build() == {}
    assert len(lab.landed()) == 3


def test_a_table_that_the_gate_publishes_to_never_becomes_the_view(lab):
    def refused():
        [failure] = lab.dbt("run", "--full-refresh").failures()
        return "so it was left as it is" in failure

    lab.deliver()
    lab.run()
    lab.declare(ungated_targets="default")
    lab.sql("create table kept as table published_batch; delete from published_batch")
    assert refused()
    lab.sql("insert into published_batch table kept; drop view published_batch_status")
    assert refused()
    assert lab.published() == lab.landed()


def test_a_table_that_two_targets_share_belongs_to_one_ledger(lab):
    def refused(*command):
        done = lab.cli(*command, "--target", "dev")
        assert (done.exit_code, lab.published()) == (2, kept)
        assert "belongs to the ledger in schema analytics_partition_gate" in done.stderr
        return done.stderr

    [(name, profile)] = yaml.safe_load((lab.directory / "profiles.yml").read_text()).items()
    profile["outputs"]["dev"] = profile["outputs"]["default"] | {"schema": "dev"}
    lab.write("profiles.yml", yaml.safe_dump({name: profile}))
    lab.write("macros/schema.sql", "{% macro generate_schema_name(name, node) %}analytics{% endmacro %}")
    lab.deliver()
    lab.run()
    lab.cli("withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    kept = lab.published()
    refused("erase", "--tenant", "tenant_b", *SIGNED)

    # As release 0.2 left it, with no comment that names the ledger.
    lab.sql("comment on column published_batch_visible.business_date is null")
    refused("run")

    # The ledger is put aside for a restore, of which this one is empty.
    lab.sql("alter schema analytics_partition_gate rename to broken")
    assert (lab.cli("run").exit_code, set(lab.states().values())) == (0, {"published"})
    lab.sql("drop schema broken cascade; table published_batch_status; drop schema analytics_partition_gate cascade")
    kept = lab.published()
    lab.sql(refused("run").split("`")[-2])
    assert (lab.cli("run", "--target", "dev").exit_code, lab.cli("run").exit_code) == (0, 2)
