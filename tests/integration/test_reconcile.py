"""`reconcile` and its repair, in a project that has no feed."""

import csv

import pytest
import yaml

from partition_gate_dagster.onboarding.scaffold import init_project

FLAGS = {
    "raw": "landing.events",
    "model": "landing.kept",
    "key": "id",
    "event-time": "event_at",
    "loaded-at": "loaded_at",
}
# A hundred events on each of five days, loaded a minute after they happened.
EVENTS = """
create table events as
select n as id, 'ok' as kind, at as event_at, at + interval '1 minute' as loaded_at
from generate_series(0, 499) as n, lateral (select '2026-03-01'::timestamptz + n * interval '864 seconds' as at) as t;
create table kept as table events;
"""
LATE = "insert into events select generate_series(1001, 1003), 'ok', '2026-03-02 12:00Z', '2026-03-04 12:00Z';"
STAGED = """
{{ config(materialized='incremental', unique_key='id') }}
with new as ({{ partition_gate.newly_loaded(source('raw', 'events'), 'id', 'loaded_at') }})
select distinct on (id) id, upper(kind) as kind, event_at, loaded_at
from new where kind <> 'test' order by id, loaded_at desc
"""
COUNTED = """
{{ config(materialized='incremental', unique_key='id') }}
select * from {{ ref('passing') }}
{% if is_incremental() %} where event_at > (select max(event_at) from {{ this }}) {% endif %}
"""


def reconcile(lab, *more, **flags):
    given = {**FLAGS, **{name.replace("_", "-"): value for name, value in flags.items()}}
    return lab.cli("reconcile", *(f"--{name}={value}" for name, value in given.items()), *more)


def days(report):
    return [tuple(day.values()) for day in report["by_date"]]


@pytest.fixture
def events(lab):
    (lab.directory / "models" / "sources.yml").unlink()
    for path in (lab.directory / "models" / "partition_gate").iterdir():
        path.unlink()
    lab.sql(EVENTS)
    return lab


@pytest.fixture
def built(events):
    source = {"name": "raw", "schema": "landing", "tables": [{"name": "events"}]}
    events.write("models/raw.yml", yaml.safe_dump({"sources": [source]}))
    events.write("models/staged.sql", STAGED)
    events.write("models/passing.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }}")
    events.write("models/further.sql", COUNTED)
    init_project(events.directory)
    assert events.dbt("run").success
    return events


def test_repeated_deliveries_and_extra_rows_are_not_losses(events):
    events.sql("insert into events select * from events; insert into kept values (9000, 'ok', now(), now())")
    done = reconcile(events, "--json")
    assert (done.exit_code, done.json["missing_rows"], done.json["by_date"]) == (0, 0, [])
    assert events.column("select to_regnamespace('analytics_partition_gate')") == [None]


def test_both_ways_finds_extra_rows_and_repeated_keys(events):
    def surplus(**flags):
        done = reconcile(events, "--both-ways", "--json", **flags)
        return done.exit_code, *(done.json[name] for name in ("missing_rows", "extra_rows", "duplicate_rows"))

    events.sql("insert into events select * from events; alter table kept alter id type text")
    assert surplus() == (0, 0, 0, 0)
    events.sql("insert into kept select kept.* from kept, generate_series(1, 2) where id = '7'")
    assert surplus() == (20, 0, 0, 2)
    events.sql("delete from events where id = 3; update events set kind = 'deleted' where id = 4")
    assert surplus() == (20, 0, 1, 2)
    assert surplus(where="kind <> 'deleted'") == (20, 0, 2, 2)
    events.sql("insert into kept (id, kind) values (null, 'ok'), (null, 'ok')" + ";" + LATE)
    assert surplus(key="id,kind") == (20, 4, 4, 3)
    events.sql("insert into events values (null, 'ok', now(), now())")
    assert surplus() == (20, 3, 1, 3)

    report = reconcile(events, "--both-ways", "--json").json
    assert (report["sample_extra_keys"], report["sample_duplicate_keys"]) == ([["3"]], [["7"], [None]])
    shown = reconcile(events, "--both-ways").stdout
    assert all(words in shown for words in ("lacks 3 rows", "has 1 extra row", "has 3 duplicate rows", "id: 7, NULL"))
    one_way = reconcile(events, "--json").json
    assert one_way.items() < report.items()
    assert not one_way.keys() & {"extra_rows", "duplicate_rows", "surplus"}


def test_rows_that_arrived_behind_later_events_fit_a_watermark(events, tmp_path):
    events.sql(LATE + LATE)
    done = reconcile(events, "--json", keys_to=tmp_path / "keys.csv")
    report = done.json
    assert (done.exit_code, report["missing_rows"], days(report)) == (20, 3, [("2026-03-02", 103, 100, 3)])
    assert report["fits_event_time_watermark"]
    assert report["event_time"] == ["2026-03-02T12:00:00+00:00"] * 2
    assert report["load_time"] == ["2026-03-04T12:00:00+00:00"] * 2
    assert report["lateness_seconds"]["p50"] == 2 * 86400
    assert report["sample_keys"] == [["1001"], ["1002"], ["1003"]]
    assert sorted(csv.reader((tmp_path / "keys.csv").read_text().splitlines())) == [
        ["1001"],
        ["1002"],
        ["1003"],
        ["id"],
    ]
    assert "The loss fits an event-time watermark: 3 of 3" in reconcile(events).stdout
    assert days(reconcile(events, "--json", timezone="Pacific/Auckland").json)[0][0] == "2026-03-03"


def test_rows_that_arrived_in_order_do_not_fit(events):
    events.sql("delete from kept where event_at::date = '2026-03-03' or id = 499; update kept set id = -7 where id = 7")
    report = reconcile(events, "--json").json
    assert days(report) == [("2026-03-01", 100, 100, 1), ("2026-03-03", 100, 0, 100), ("2026-03-05", 100, 99, 1)]
    assert (report["behind_watermark"], report["after_last_run"]) == (0, 1)
    assert report["diagnosis"].startswith("The loss does not fit an event-time watermark: ")
    events.sql(LATE)
    assert "does not fit an event-time watermark alone: only 3 of 105" in reconcile(events, "--json").json["diagnosis"]


def test_a_row_loaded_together_with_a_later_event_is_not_behind_it(events):
    events.sql("insert into events select 1001, 'ok', '2026-03-01 12:10Z', loaded_at from events where id = 51")
    assert reconcile(events, "--json").json["behind_watermark"] == 0
    events.sql("update events set loaded_at = loaded_at + '1 microsecond' where id = 1001")
    assert reconcile(events, "--json").json["behind_watermark"] == 1


def test_every_date_that_lacks_a_row_has_its_counts(events):
    dates = [None, "infinity", "12026-01-01", "2026-03-04", "2026-03-02", "0044-03-15 BC", "-infinity"]
    for place, date in enumerate(dates):
        events.sql(f"insert into events values (1000 + {place}, 'ok', nullif('{date}', 'None')::date, now())")
    held = {"2026-03-02": 100, "2026-03-04": 100}
    expected = {(date, held.get(date, 0) + 1, held.get(date, 0), 1) for date in dates}
    events.sql("create view no_times as select id from kept; create view one_time as select id, event_at from kept")
    for model in ("kept", "no_times", "one_time"):
        assert set(days(reconcile(events, "--json", model=f"landing.{model}").json)) == expected


@pytest.mark.parametrize(
    ("zone", "date", "hours"),
    [
        ("America/Havana", "2025-11-02", 25),  # The first hour comes twice.
        ("America/Havana", "2025-03-09", 23),  # There is no midnight.
        ("America/Santiago", "2025-04-05", 25),  # The last hour comes twice.
        ("America/Santiago", "2025-04-06", 24),
    ],
)
def test_a_date_is_counted_whole_where_clocks_change_at_midnight(events, zone, date, hours):
    events.sql(f"""
        insert into events select 1000 + n, 'ok', '{date}'::timestamptz + n * interval '1 hour', now()
        from generate_series(-48, 48) as n;
        truncate kept; insert into kept table events;
        insert into events values (2000, 'ok', '{date} 18:00Z', now());
    """)
    assert days(reconcile(events, "--json", timezone=zone).json) == [(date, hours + 1, hours, 1)]


def test_any_two_relations_can_be_compared(events):
    events.sql(
        LATE
        + """
        create view "Odd ""Model" as select id::text as "Event Id", kind from kept;
        insert into events values (1, null, null, null), (2, null, 'infinity', now()), (3, 'test', now(), now());
        insert into kept values (1, null, null, null);
    """
    )
    flags = {"model": 'landing."Odd ""Model"', "key": "ID,kind", "model_key": "Event Id,kind", "raw": "LANDING.Events"}
    report = reconcile(events, "--json", where="kind is distinct from 'test' -- as the model does", **flags).json
    assert days(report) == [("2026-03-02", 103, 100, 3), ("infinity", 1, 0, 1)]
    assert (report["behind_watermark"], report["null_keys"]) == (3, 1)
    events.sql("truncate kept")
    assert (None, 1, 0, 1) in days(reconcile(events, "--json", key="id,kind").json)
    assert reconcile(events).exit_code == 20


def test_a_null_matches_a_null_wherever_the_key_can_hold_one(events):
    events.sql(LATE + "alter table events alter id set not null")
    assert reconcile(events, "--json").json["sample_keys"] == [["1001"], ["1002"], ["1003"]]
    events.sql("insert into events values (1, null, now(), now()); insert into kept values (1, null, now(), now())")
    assert reconcile(events, "--json", key="id,kind").json["missing_rows"] == 3


def test_a_wrong_argument_is_named(events):
    complaints = {
        "Did you mean `landing.events`": {"raw": "landing.evnets"},
        "no table or view": {"raw": "events; drop table kept"},
        "is not a name": {"model": 'a."b'},
        "not in the profile's database": {"model": "other.landing.kept"},
        "are both landing.events": {"model": "landing.events"},
        "Did you mean `event_at`": {"event_time": "event"},
        "not a timestamp or a date": {"loaded_at": "id"},
        "to_timestamp": {"event_time": "id"},
        "as many columns": {"model_key": "id,kind"},
        '"nope" does not exist': {"where": "nope"},
        "Mars": {"timezone": "Mars"},
        "Cannot write": {"keys_to": events.directory / "no" / "keys.csv"},
    }
    for complaint, flags in complaints.items():
        done = reconcile(events, **flags)
        assert (done.exit_code, complaint in done.stderr) == (2, True), done.stderr
    assert reconcile(events, "--dry-run").exit_code == 2


def test_a_repair_writes_only_the_missing_rows_and_rebuilds_downstream(built):
    built.sql(LATE + LATE)
    untouched = "select id, xmin::text from staged where id < 1000 order by id"
    before = built.sql(untouched)

    dry = reconcile(built, "--repair", "--dry-run", "--json", model="staged")
    assert (dry.exit_code, dry.json["repair"]["outcome"]) == (20, "dry_run")
    assert [name.split(".")[-1] for name in dry.json["repair"]["models"]] == ["staged", "further"]
    assert built.column("select count(*) from staged") == [500]

    done = reconcile(built, "--repair", "--json", model="staged")
    assert (done.exit_code, done.json["missing_rows"], done.json["repair"]["rows_written"]) == (0, 0, 3)
    assert built.sql(untouched) == before
    assert built.column("select kind from further where id > 1000") == ["OK"] * 3
    assert reconcile(built, "--repair", "--json", model="staged").json["repair"]["outcome"] == "nothing_missing"

    # A lost row that is newer than the model moves the watermark, and must not carry it past this correction.
    built.sql("""insert into events values (5, 'corrected', '2026-03-01', '2026-03-07'),
        (2001, 'ok', '2026-03-01', now()),
        (2002, 'test', now(), now())""")
    done = reconcile(built, "--repair", "--json", model="staged")
    assert (done.exit_code, done.json["missing_rows"], done.json["repair"]["outcome"]) == (20, 1, "incomplete")
    assert done.json["repair"]["rows_written"] == 2
    assert built.column("select kind from staged where id = 5") == ["CORRECTED"]

    built.sql("insert into events select n, 'ok', '2026-03-01', '2026-03-02' from generate_series(3001, 3002) as n")
    assert reconcile(built, "--repair", model="staged", where="id <> 3002 and kind <> 'test'").exit_code == 0
    assert built.column("select id from staged where id > 3000") == [3001]


def test_a_repair_spares_a_protected_model_and_reports_one_that_fails(built):
    built.write("models/further.sql", COUNTED.replace("unique_key='id'", "unique_key='id', full_refresh=false"))
    built.write("models/broken.sql", "select nothing from {{ ref('staged') }}")
    built.sql(LATE + "insert into further values (-1, 'history', '2020-01-01', '2020-01-01')")
    assert "Reconcile further next" in reconcile(built, "--repair", "--dry-run", model="staged").stdout
    done = reconcile(built, "--repair", model="staged")
    assert done.exit_code == 1
    assert "The missing rows are in staged, but dbt could not rebuild what is downstream: broken" in done.stderr
    assert built.sql("select (select count(*) from staged), min(id) from further") == [(503, -1)]


def test_a_model_without_our_macro_gets_the_full_refresh_command(built):
    built.sql(LATE)
    done = reconcile(built, "--repair", model="further")
    assert done.exit_code == 20
    assert "dbt run --full-refresh --select further+" in done.stdout
    assert built.column("select count(*) from further") == [500]
    assert "no dbt model" in reconcile(built, "--repair").stderr
