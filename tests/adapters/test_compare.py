"""`audit-incrementals --compare` beyond the shared scenario: other shapes, its settings, and its Dagster check."""

import dagster as dg
import pytest
from dagster_dbt import DbtProject

from partition_gate_dagster import rebuild_checks
from tests.adapters.scenarios import EVENTS, differences
from tests.adapters.warehouse import BUILT, RAW, ago, incremental, newer, source

ROWS = [(key, "a", 10 * key, ago(10 - key), ago(10 - key)) for key in (1, 2, 3, 4)]
ALL = f"select * from {source('events')}"
NEWLY_LOADED = ALL + newer("loaded_at")


@pytest.fixture(params=["on_postgres", "on_duckdb"])
def shop(request):
    shop = request.getfixturevalue(request.param)
    shop.create("events", EVENTS, ROWS, loaded_at_field="loaded_at", event_time="event_at")
    return shop


def meta(**settings):
    return {"audit_incrementals": {"compare": settings}}


def first_parts(comparison):
    return {kind: [key[:1] for key in keys] for kind, keys in differences(comparison).items()}


def test_each_way_of_writing_and_of_keying_a_model_is_compared(shop):
    daily = f"select cast(event_at as date) as day, sum(amount) as total from {source('events')}"
    batches = {"incremental_strategy": "microbatch", "event_time": "event_at", "batch_size": "day"}
    batches |= {"begin": str(ago(8).date()), "unique_key": "id" if shop.type == "postgres" else None}
    shop.models(
        passing="{{ config(materialized='ephemeral') }}" + ALL,
        protected=incremental("select * from {{ ref('passing') }}" + newer("event_at"), full_refresh=False),
        by_flag=incremental(ALL + "{% if not flags.FULL_REFRESH %}" + newer("event_at") + "{% endif %}"),
        by_parent=incremental(NEWLY_LOADED, unique_key="tenant"),
        by_expression=incremental(ALL + " -- all of it", unique_key="id + 0", incremental_strategy="append"),
        by_day=incremental(daily + " group by 1", unique_key="day"),
        by_new_rows=incremental(
            daily.replace("as total", "as total, max(loaded_at) as loaded_at") + newer("loaded_at") + "group by 1",
            unique_key="day",
        ),
        short_lookback=incremental(ALL, **batches, lookback=1),
        long_lookback=incremental(ALL, **batches, lookback=8),
    )
    shop.build()
    shop.insert("events", (5, "a", 50, ago(7), ago(3)))
    shop.build()
    _, found = shop.compare()
    assert {name: first_parts(one) for name, one in found.items()} == {
        "protected": {"missing": [["5"]]},
        "by_flag": {"missing": [["5"]]},
        "by_parent": {"missing": [["a"]]},
        "by_expression": {"repeated": [["1"], ["2"], ["3"], ["4"]]},
        "by_day": {},
        "by_new_rows": {"changed": [[str(ago(7).date())]]},
        "short_lookback": {"missing": [["5"]]},
        "long_lookback": {},
    }, found
    assert {name for name, one in found.items() if one["outcome"] == "equal"} == {"by_day", "long_lookback"}
    assert (found["by_parent"]["missing_rows"], found["by_new_rows"]["changed_columns"]) == (4, {"total": 1})


def test_noise_and_stamps_are_no_difference_but_a_small_change_is(shop):
    stamps = "current_date as built_on, '{{ run_started_at }}' as started, cast(event_at as date) - current_date as age"
    value = "cast(amount as double precision) / 7 as share, cast('nan' as double precision) as nothing"
    shop.models(
        staged="{{ config(materialized='table') }}" + ALL.replace("*", "*, current_timestamp as staged_at"),
        renumbered=incremental(ALL.replace("*", "*, md5(cast(random() as varchar)) as uid"), unique_key="uid"),
        measured=incremental(f"select id, {value}, {stamps}, staged_at from {{{{ ref('staged') }}}}"),
    )
    shop.build()
    shop.build("--select", "staged")
    shop.sql(f"update {BUILT}.measured set share = share * (1 + 1e-14), built_on = built_on - 1")
    exit_code, found = shop.compare()
    assert (exit_code, found["measured"]["left_out_columns"]) == (0, ["built_on", "started", "staged_at"])
    assert (found["renumbered"]["left_out_columns"], found["renumbered"]["key"][:2]) == (["uid"], ["id", "tenant"])
    shop.sql(f"update {BUILT}.measured set share = case id when 1 then share + 1e-7 when 2 then null else share end")
    shop.sql(f"update {BUILT}.measured set age = age + 1 where id = 1")
    exit_code, found = shop.compare()
    assert (exit_code, found["measured"]["changed_columns"]) == (20, {"share": 2, "age": 1})


def test_meta_and_flags_narrow_it_and_what_cannot_be_compared_says_why(shop):
    emptying = "{% if execute and var('empty', false) %}{% do run_query('delete from ' ~ this) %}{% endif %}"
    history = "{% if load_relation(this) %} union all select * from {{ this }} where false {% endif %}"
    shop.models(
        plain=incremental(NEWLY_LOADED),
        archive=incremental(NEWLY_LOADED, meta=meta(keeps_history="The source is purged.")),
        recent=incremental(NEWLY_LOADED, meta=meta(where="id > 1")),
        skipped=incremental(NEWLY_LOADED, meta=meta(skip="Too large.")),
        widened=incremental(ALL),
        ignoring=incremental(ALL, meta=meta(where="id > 1", ignore_columns=["Amount"])),
        emptying=incremental(emptying + ALL),
        circular=incremental(ALL + history),
        hooked=incremental(ALL, post_hook="delete from {{ this }} where id = 2"),
        zoned=incremental(ALL, pre_hook="set timezone = 'Asia/Tokyo'"),
        broken=incremental(ALL),
    )
    shop.build()
    shop.models(
        unbuilt=incremental(ALL),
        broken=incremental(ALL + " where nope"),
        widened=incremental(ALL.replace("*", "*, 1 as added") + " where id > 0"),
    )
    shop.sql(f"delete from {RAW}.events where id = 1")
    shop.sql(f"update {BUILT}.ignoring set amount = 0")
    exit_code, found = shop.compare("--vars", "{empty: true}")
    expected = {
        "plain": ("differs", "1 extra row"),
        "archive": ("equal", "1 row of history"),
        "recent": ("equal", "where id > 1"),
        "skipped": ("not_compared", "Too large."),
        "widened": ("differs", "the table lacks the column added"),
        "ignoring": ("equal", "Left out: amount"),
        "emptying": ("not_compared", "`delete from ...` may write"),
        "circular": ("not_compared", "reads its own table"),
        "hooked": ("not_compared", "post-hook"),
        "zoned": ("not_compared", "sets the time zone"),
        "broken": ("not_compared", "nope"),
        "unbuilt": ("not_compared", "not built"),
    }
    assert (exit_code, found.keys()) == (20, expected.keys())
    for name, (outcome, words) in expected.items():
        assert (found[name]["outcome"], words in found[name]["reason"]) == (outcome, True), found[name]
    assert shop.sql(f"select count(*) from {BUILT}.emptying") == [(4,)]

    exit_code, found = shop.compare("--select", "plain", "--select", "skipped", "--where", "id > 1", "--strict")
    assert (exit_code, list(found)) == (0, ["plain", "skipped"])
    assert shop.compare("--select", "unbuilt", "--strict")[0] == 1
    shown = shop.cli("audit-incrementals", "--compare", "--select", "plain").stdout
    assert all(words in shown for words in ("differs      plain", "extra    id: 1", "0 equal, 1 different")), shown
    assert "selects no incremental model" in shop.cli("audit-incrementals", "--compare", "--select", "nope").stderr
    shop.models(plain=incremental(ALL, meta=meta(keep_history="Purged.")))
    assert "Did you mean `keeps_history`" in shop.cli("audit-incrementals", "--compare").stderr


def test_a_warehouse_that_cannot_be_reached_is_no_pass_and_shows_no_password(on_postgres, postgres):
    on_postgres.models(plain=incremental("select 1 as id"))
    profile, password = (on_postgres.directory / "profiles.yml").read_text(), postgres.environment("lab")["PGPASSWORD"]
    for exit_code, old, new in ((1, "dbname: lab", "dbname: none"), (2, password, "20260301")):
        on_postgres.write("profiles.yml", profile.replace(old, new))
        done = on_postgres.cli("audit-incrementals", "--compare")
        assert (done.exit_code, password in done.stderr, "20260301" in done.stderr) == (exit_code, False, False), done


def test_the_dagster_check_fails_for_the_model_that_differs(on_duckdb):
    shop = on_duckdb
    shop.create("events", EVENTS, ROWS, loaded_at_field="loaded_at")
    shop.models(whole=incremental(ALL), lossy=incremental(ALL + newer("event_at")))
    shop.build()
    shop.insert("events", (5, "a", 50, ago(20), ago(3)))
    shop.build()
    shop.models(unbuilt=incremental(ALL), skipped=incremental(ALL, meta=meta(skip="Too large.")))
    assert shop.dbt("parse").success
    project = DbtProject(shop.directory, target_path="target/partition_gate")
    models = [dg.AssetSpec(name) for name in ("whole", "lossy", "unbuilt")]
    defs = dg.Definitions.merge(dg.Definitions(assets=models), rebuild_checks(project, cron_schedule="0 6 * * *"))
    assert defs.resolve_schedule_def("compare_incrementals_schedule").cron_schedule == "0 6 * * *"
    run = defs.resolve_job_def("compare_incrementals").execute_in_process()
    checks = {check.asset_key.path[-1]: check for check in run.get_asset_check_evaluations()}
    assert {name: check.passed or check.severity.value for name, check in checks.items()} == {
        "whole": True,
        "lossy": "ERROR",
        "unbuilt": "WARN",
    }
    assert checks["lossy"].metadata["sample_missing_keys"].value == [["5"]]
