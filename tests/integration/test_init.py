"""`init` adds only what is the gate's, to a folder that may hold anything."""

import shutil

import pytest
import yaml

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.onboarding.scaffold import init_project
from partition_gate_dagster.project import dbt_package
from tests.support.lab import Lab, feed_table

THEIRS = {
    "dbt_project.yml": """
name: theirs
profile: warehouse
model-paths: [transform]
packages-install-path: deps
on-run-start: ["create table if not exists landing.hooked (n int)"]
on-run-end: ["drop table landing.hooked"]
models:
  theirs: {+materialized: table, +schema: marts, +post-hook: "comment on table {{ this }} is 'theirs'"}
""",
    "config/profiles.yml": """
warehouse:
  target: prod
  outputs:
    prod: {type: postgres, schema: prod, host: "{{ env_var('PGHOST') }}", port: "{{ env_var('PGPORT') | int }}",
           user: "{{ env_var('PGUSER') }}", pass: "{{ env_var('PGPASSWORD') }}", database: lab}
""",
    "packages.yml": "# pinned\r\npackages:\r\n    - local: helpers  # ours\r\n",
    "helpers/dbt_project.yml": "name: helpers",
    "deps/helpers/dbt_project.yml": "name: helpers",
    "macros/names.sql": "{% macro generate_schema_name(custom, node) %}{{ custom or target.schema }}{% endmacro %}",
    "transform/controls.yml": "sources: [{name: landing,"
    " tables: [{name: expected_partitions}, {name: delivery_completion}]},"
    " {name: raw, schema: landing, tables: [{name: events, identifier: source_events}]}]",
    "transform/sources.yaml": yaml.safe_dump({"sources": [{"name": "landing", "tables": [feed_table()]}]}),
    "transform/by_source.sql": "select * from {{ source( \"raw\", 'events') }}",
    "transform/by_name.sql": 'select * from "landing".source_events',
    "transform/gated.sql": "-- not landing.source_events\nselect * from {{ ref('published_batch') }}",
}


def contents(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


@pytest.fixture
def folder(tmp_path):
    """A project that is never run, and so needs no database."""
    project = Lab(tmp_path)
    project.declare()
    return project


def test_an_existing_project_keeps_its_own_ways_and_gets_a_verdict(lab, tmp_path, monkeypatch):
    theirs = Lab(tmp_path)
    for name, text in THEIRS.items():
        theirs.write(name, text)
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path / "config"))
    before = contents(tmp_path)

    said = theirs.cli("init").stdout
    after = contents(tmp_path)
    assert [name for name in before if after[name] != before[name]] == ["packages.yml"]
    assert after["packages.yml"].replace(b"    - local: vendor/partition_gate\r\n", b"") == before["packages.yml"]
    assert after.pop(".gitignore").endswith(b"\n/evidence/\n")
    added = {name for name in after.keys() - before.keys() if not name.startswith("vendor/partition_gate/")}
    assert len(added) == 3
    assert all(name.startswith("transform/partition_gate/") and f"wrote {name}" in said for name in added)
    assert "build_definitions(" in said

    after = contents(tmp_path)
    again = theirs.cli("init", "--json").json
    assert (again["written"], again["outdated"], contents(tmp_path)) == ([], [], after)
    assert again["direct_readers"] == {"source_events": ["transform/by_name.sql", "transform/by_source.sql"]}

    lab.deliver()
    assert theirs.run()["published_relation"] == "marts.published_batch"
    assert lab.column("select record_id from marts.published_batch order by 1") == lab.landed()


@pytest.mark.parametrize("text", ["", "packages: []", "packages:\n", "\ufeffpackages:\n- package: a/b\n  version: 1\n"])
def test_our_package_joins_any_list_of_packages(tmp_path, text):
    (tmp_path / "packages.yml").write_text(text, encoding="utf-8")
    init_project(tmp_path)
    theirs = (yaml.safe_load(text) or {}).get("packages") or []
    listed = yaml.safe_load((tmp_path / "packages.yml").read_bytes())["packages"]
    assert listed == [{"local": "vendor/partition_gate"}, *theirs]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"publish_as": "orders"}, "orders.sql is yours"),
        ({"manifest": "expected"}, "Did you mean `expected_partitions`"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(folder, settings, complaint):
    folder.write("models/orders.sql", "{{ config(tags=['partition_gate']) }} select 1")
    before = contents(folder.directory)
    with pytest.raises(UsageError, match=complaint):
        folder.declare(**settings)
    assert {name for name, text in contents(folder.directory).items() if before.get(name) != text} == {
        "models/sources.yml"
    }


@pytest.mark.parametrize("copy", ["vendor", "dbt_packages"])
def test_an_old_copy_of_the_dbt_package_is_named_and_then_replaced(folder, copy):
    installed = folder.directory / "dbt_packages/partition_gate"
    if copy == "dbt_packages":
        installed.unlink()
        shutil.copytree(dbt_package.SHIPPED, installed)
    folder.write(f"{copy}/partition_gate/macros/gone.sql", "")
    with pytest.raises(UsageError, match=r"macros/gone\.sql.*init --upgrade"):
        dbt_package.require_in_step(folder.directory)
    assert folder.cli("init", "--json").json["outdated"] == ["vendor/partition_gate/"]
    assert folder.cli("init", "--upgrade", "--json").json["written"] == ["vendor/partition_gate/"]
    assert dbt_package.files_out_of_step(installed) == []


def test_an_upgrade_follows_the_settings_and_keeps_the_users_edits(folder):
    models = folder.directory / "models/partition_gate"
    census = models / "source_events_census.sql"
    census.write_text(census.read_text() + "{{ config(group='finance') }}\n")
    assert folder.cli("init", "--json").json["outdated"] == []

    folder.declare(completions=None, publish_as="orders")
    assert "group='finance'" in census.read_text()
    assert "completions=" not in census.read_text()
    assert {path.name for path in models.iterdir()} == {"orders.sql", census.name, "source_events_gate.yml"}


@pytest.mark.parametrize(
    ("columns", "loaded_at", "guessed"),
    [
        (
            "id serial primary key, store_size int, store_id int, load_date date, sale_date date, load_id uuid,"
            " receipt text not null unique, updated_at timestamptz, _loaded_at timestamp",
            "_loaded_at",
            {"tenant": "store_id", "business_date": "sale_date", "batch": "load_id", "key": ["receipt"]},
        ),
        (
            '"No" int primary key, "CustomerId" text, "Sold At" timestamptz, "IngestedAt" timestamptz, "{{ x }}" date',
            '"IngestedAt"',
            {"tenant": "CustomerId", "business_date": '"Sold At"::date', "batch": None, "key": ["No"]},
        ),
        (
            "customer_id text, sold_at timestamptz, _dlt_load_id varchar not null, _dlt_id varchar not null unique",
            "to_timestamp(_dlt_load_id::double precision)",
            {"tenant": "customer_id", "business_date": "sold_at::date", "batch": None, "key": []},
        ),
        ("seen timestamptz", "seen", {"tenant": "'all'", "business_date": "seen::date", "batch": None, "key": []}),
    ],
)
def test_a_table_is_declared_with_its_guesses_marked(lab, tmp_path, columns, loaded_at, guessed):
    lab.sql(f'create table landing."Till: Sales" ({columns})')
    assert Lab(tmp_path).cli("init", "--table", 'landing."Till: Sales"', "--json").json["feeds"] == ["till_sales"]
    text = (tmp_path / "models/partition_gate/till_sales_source.yml").read_text()
    table = yaml.safe_load(text)["sources"][0]["tables"][0]
    assert (table["identifier"], table["config"]["loaded_at_field"]) == ("Till: Sales", loaded_at)
    assert guessed.items() <= table["config"]["meta"]["partition_gate"].items()
    assert {line.split(":")[0].strip() for line in text.splitlines() if "# GUESS:" in line} >= guessed.keys()


@pytest.mark.parametrize(
    ("columns", "rows", "loaded_at", "guessed"),
    [
        (
            "no int primary key, _fivetran_synced timestamptz, _fivetran_deleted boolean",
            ["1, now(), false", "2, now(), true"],
            "_fivetran_synced",
            {"key": ["no"], "key_scope": "feed", "deleted": "_fivetran_deleted", "max_removed": "10%"},
        ),
        (
            "id int, _fivetran_start timestamptz, _fivetran_synced timestamptz",
            ["1, now(), now()", "1, '2026-01-01', now()"],
            "_fivetran_synced",
            {"key": ["id", "_fivetran_start"], "key_scope": "feed", "max_removed": "10%"},
        ),
        (
            "sale_id int, _airbyte_raw_id text primary key, _airbyte_extracted_at timestamptz, _ab_cdc_deleted_at text",
            ["1, 'x', now(), null", "1, 'y', now(), '2026-09-23'"],
            "_airbyte_extracted_at",
            {"key": ["store_id", "sale_id"], "key_scope": "feed", "deleted": "_ab_cdc_deleted_at is not null"}
            | {"max_removed": "10%"},
        ),
        (
            "id int, __deleted text, __source_ts_ms bigint, __ts_ms bigint",
            ["1, 'false', 0, extract(epoch from now()) * 1000", "2, 'true', 0, 0"],
            "to_timestamp(__ts_ms::double precision / 1000)",
            {"key": ["id"], "key_scope": "feed", "deleted": "__deleted", "max_removed": "10%"},
        ),
    ],
    ids=["Fivetran", "Fivetran history", "Airbyte", "Debezium"],
)
def test_a_loaders_columns_give_settings_that_publish_its_live_rows(lab, columns, rows, loaded_at, guessed):
    lab.sql(f"create table pos_sales ({columns}, sold_at timestamp, store_id text)")
    for row, store in zip(rows, ("north", "south"), strict=True):
        lab.sql(f"insert into pos_sales values ({row}, '2026-09-22 10:00', '{store}')")
    shutil.rmtree(lab.directory / "models")
    assert lab.cli("init", "--table", "pos_sales", "--roster").exit_code == 0
    config = declared_config(lab.directory, "pos_sales")
    settings = config["meta"]["partition_gate"]
    assert (config["loaded_at_field"], settings["business_date"]) == (loaded_at, "sold_at::date")
    proposed = settings.keys() & {"key", "key_scope", "deleted", "max_removed"}
    assert {name: settings[name] for name in proposed} == guessed
    assert settings["min_volume"] == "60%"
    assert lab.run("2026-09-22")["final_decision"] == "PUBLISH"
    live = ["north"] if "deleted" in guessed else ["north", "south"]
    assert lab.column("select store_id from published_pos_sales order by 1") == live


def test_a_log_of_changes_is_not_taken_for_a_table_that_is_updated_in_place(lab, tmp_path):
    lab.sql("create table changes as select 1 as id, unnest(array['c', 'u', 'd']) as __op, 0 as __ts_ms")
    assert "Debezium seems to append each change" in Lab(tmp_path).cli("init", "--table", "changes").stdout
    assert not declared_config(tmp_path, "changes")["meta"]["partition_gate"].keys() & {"key_scope", "deleted"}


def declared_config(directory, feed):
    declared = yaml.safe_load((directory / f"models/partition_gate/{feed}_source.yml").read_text())
    return declared["sources"][0]["tables"][0]["config"]


@pytest.mark.parametrize(
    ("table", "complaint"), [("landing.source_event", "Did you mean `landing.source_events`"), ("bare", "no timestamp")]
)
def test_a_table_that_cannot_be_gated_is_refused_before_anything_is_written(lab, tmp_path, table, complaint):
    lab.sql("create table bare (n int)")
    refused = Lab(tmp_path).cli("init", "--table", table)
    assert (refused.exit_code, contents(tmp_path)) == (2, {})
    assert complaint in refused.stderr


def test_of_several_candidates_the_tenant_has_the_fewest_values(lab, tmp_path):
    lab.sql(
        "create table sales as select n as store_id, n % 3 as client, 'uk' as country, now() as loaded_at"
        " from generate_series(1, 1200) as n"
    )
    said = " ".join(Lab(tmp_path).cli("init", "--table", "sales").stdout.split())
    assert "tenant: client named like a tenant. Distinct values: store_id 1,200, client 3" in said
    assert "Did you mean `country`" in Lab(tmp_path / "b").cli("init", "--table", "sales", "--tenant", "contry").stderr


THEIR_SOURCE = """\
# Ours.
sources:
  - name: raw
    schema: landing
    {above}
    tables:
    - name: events  # the big one
      identifier: source_events
      {within}
      columns:
        - name: amount
          description: |
            In cents.

    # Another.
    - name: expected_partitions"""


@pytest.mark.parametrize(
    ("above", "within", "loaded_at"),
    [
        ("", "", "loaded_at"),
        ("loaded_at_field: theirs", "meta:\n        owner: us", None),
        ("", "config:\n        loaded_at_field: theirs\n        meta:\n          owner: us", "theirs"),
    ],
)
def test_a_declared_source_becomes_the_feed_and_keeps_its_lines(lab, tmp_path, above, within, loaded_at):
    before = THEIR_SOURCE.format(above=above, within=within)
    Lab(tmp_path).write("models/raw.yml", before)
    said = Lab(tmp_path).cli("init", "--table", "landing.source_events").stdout
    assert ("keeps its own loaded_at_field, theirs" in said) == (loaded_at != "loaded_at")
    after = (tmp_path / "models/raw.yml").read_text()
    remaining = iter(after.splitlines())
    assert all(line in remaining for line in before.splitlines())
    tables = yaml.safe_load(after)["sources"][0]["tables"]
    assert [table["name"] for table in tables] == ["events", "delivery_completion", "expected_partitions"]
    assert tables[0]["config"].get("loaded_at_field") == loaded_at
    assert not list(tmp_path.rglob("*_source.yml"))


@pytest.mark.parametrize(
    ("before", "after"), [("venv", "venv\n/evidence/\n"), ("a\r\n", "a\r\n/evidence/\r\n"), ("evidence\n",) * 2]
)
def test_the_evidence_is_kept_out_of_git(folder, before, after):
    (folder.directory / ".gitignore").write_bytes(before.encode())
    init_project(folder.directory)
    assert (folder.directory / ".gitignore").read_bytes() == after.encode()


def test_a_created_manifest_has_a_column_for_each_control_total(lab):
    lab.sql("drop table expected_partitions")
    lab.declare(totals={"amount_total": "amount"})
    lab.cli("init", "--create-control-tables")
    assert lab.column("select pg_typeof((null::expected_partitions).amount_total)::text") == ["numeric"]


def test_a_source_to_which_no_line_can_be_added_is_pointed_out(lab, tmp_path):
    theirs = Lab(tmp_path)
    theirs.write("models/raw.yml", "sources: [{name: raw, schema: landing, tables: [{name: source_events}]}]")
    assert "the same table as raw.source_events" in theirs.cli("init", "--table", "landing.source_events").stdout


def test_a_second_feed_gets_control_tables_of_its_own_once(lab):
    lab.sql("create table refunds (like source_events)")
    command = ("init", "--table", "landing.refunds", "--create-control-tables", "--json")
    assert lab.cli(*command).json["created"] == ["landing.refunds_manifest", "landing.refunds_completions"]
    again = lab.cli(*command).json
    assert (again["written"], again["created"]) == ([], [])
