"""Every command can be pointed at a dbt target."""

import shlex

import yaml

from tests.support.lab import BATCH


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
