"""The gate reads a profile without dbt, and must arrive where dbt does."""

import pytest

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.profile import read_profile

PROFILES = """
my_project:
  target: "{{ env_var('STAGE', 'dev') }}"
  outputs:
    dev: &dev
      type: postgres
      host: "{{ env_var('PGHOST') }}"
      port: "{{ env_var('PGPORT') | as_number }}"
      user: "{{ env_var('PGUSER') }}"
      pass: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
      database: "{{ env_var('PGDATABASE') }}"
      schema: "dev_{{ env_var('PGUSER') | upper }}"
    prod:
      <<: *dev
      port: "{{ env_var('PGPORT') | int }}"
      schema: prod
      role: Transformer
      search_path: landing, public
"""
WHO = "select concat_ws(' ', current_user, current_database(), current_setting('search_path'))"


@pytest.mark.parametrize("variable", [None, "STAGE", "DBT_TARGET"])
def test_the_gate_and_dbt_reach_the_same_place_as_the_same_role(lab, postgres, tmp_path, monkeypatch, variable):
    from dbt.cli.main import dbtRunner

    lab.sql("drop role if exists transformer; create role transformer")
    lab.write(
        "macros/who.sql",
        f'{{% macro who() %}}{{{{ log("@" ~ target.schema ~ " " ~ run_query("{WHO}")[0][0], true) }}}}{{% endmacro %}}',
    )
    (tmp_path / "profiles.yml").write_text(PROFILES)
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path))
    monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", postgres.environment()["PGPASSWORD"])
    monkeypatch.chdir(lab.directory)
    if variable:
        monkeypatch.setenv(variable, "prod")
    said = []
    runner = dbtRunner(callbacks=[lambda event: said.append(event.info.msg)])
    assert runner.invoke(["run-operation", "who", "--target-path=target/profile", "--no-write-json"]).success

    profile = read_profile(lab.directory)
    with Database(profile) as db, db._cursor() as cursor:
        cursor.execute(WHO)
        assert f"@{profile.schema} {cursor.fetchone()[0]}" in said
    assert profile.schema == ("prod" if variable else "dev_GATE")


def test_names_that_dbt_leaves_unquoted_are_found_in_lower_case(lab):
    project = (lab.directory / "dbt_project.yml").read_text()
    lab.write("dbt_project.yml", project + "quoting: {database: false, schema: false, identifier: false}\n")
    profile = (lab.directory / "profiles.yml").read_text()
    lab.write("profiles.yml", profile.replace("analytics", "Analytics\n      keepalives_idle: 0\n      sslmode: ''"))
    lab.declare(publish_as="Published_Batch")
    lab.deliver()
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()
    assert set(lab.states().values()) == {"published"}
    assert lab.cli("doctor").exit_code == 0
