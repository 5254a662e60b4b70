"""A manifest made from a roster and a calendar, for a producer that sends no counts."""

import shutil
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.lab import feed_table, reasons

COUNTED = {"batch": None, "manifest": "owed", "revisions": "latest", "require_completion": "all"}
HOURLY = {"counts": "at_least", "overlap": "append", "timezone": "Europe/Berlin"}
COMPLETIONS = "source('landing', 'delivery_completion')"


def call(arguments):
    return f"{{{{ partition_gate.roster_manifest({arguments}) }}}}"


@pytest.fixture(scope="module")
def built(open_lab):
    """Build many rosters with one dbt command, each the manifest of a feed, and give their lines and errors."""
    two_days = "['a'], '2013-01-01', '2013-01-02'"
    local_holidays = "['a', 'b'], '2026-05-01', '2026-05-02', holidays=ref('local_holidays')"
    tables = {
        "stores": "('berlin', null, 'UTC+1'), ('boston', 'America/New_York', null)) as t (tenant_id, zone, hours)",
        "islands": "('east', 'Pacific/Kiritimati'), ('west', 'Pacific/Pago_Pago')) as t (tenant_id, zone)",
        "local_holidays": "('2026-05-01', null), ('2026-05-02', 'b')) as t (business_date, tenant_id)",
        "typed_by_hand": "('a', '11/3/26')) as t (tenant_id, active_to)",
    }
    rosters = {
        "new_york": ("['EWR'], '2013-01-01', '2013-12-31', rows_per_hour=1", {"timezone": "America/New_York"}),
        "havana": ("['HAV'], '2013-01-01', '2013-12-31', rows_per_hour=1", {"timezone": "America/Havana"}),
        "shops": (
            "ref('roster'), '2026-03-27', '2026-04-07', rows_per_day='tills', weekdays=['mon', 'fri', 'sat'],"
            " holidays=ref('closed'), deadline='06:30'",
            {"timezone": "Europe/Berlin"},
        ),
        "listed": (
            r"""["o'hare", 'a\\b'], '2026-01-01', '2026-01-02', rows_per_day=0, holidays=['2026-01-01']""",
            {},
        ),
        "rolling": ("['a'], '2026-01-01', rows_per_day=1", {"timezone": "Pacific/Kiritimati"}),
        "spring": ("['a'], '2026-03-29', '2026-03-29', min_rows=1, period='hour', hours=range(1, 4)", HOURLY),
        "autumn": (
            "['a'], '2026-10-25', '2026-10-25', rows_per_hour=4, period='hour', hours=[1, 2], due_after='10 min'",
            HOURLY,
        ),
        "weeks": (
            "ref('roster'), '2026-03-24', '2026-03-29', rows_per_day='tills', period='week', week_starts='sun',"
            " holidays=ref('closed')",
            {},
        ),
        "months": ("ref('roster'), '2026-02-10', '2026-04-01', min_rows=9, period='month', deadline='06:00'", HOURLY),
        "ended_months": ("['a'], '2026-01-01', rows_per_day=1, period='month'", {}),
        "zoned": (
            "ref('stores'), '2026-03-08', '2026-03-09', rows_per_hour=1, deadline='06:00', timezone='zone'",
            {"timezone": "Europe/Berlin"},
        ),
        "begun_anywhere": ("ref('islands'), '2026-01-01', 'today', rows_per_day=1, timezone='zone'", {}),
        "ended_everywhere": ("ref('islands'), '2026-01-01', rows_per_day=1, timezone='zone'", {}),
        "open_on_holidays": (f"{local_holidays}, min_rows=5", {"counts": "at_least", "completions": None}),
        "shut_on_holidays": (f"{local_holidays}, min_rows=5", {"counts": "at_least"}),
        "offset_for_zone": ("ref('stores'), '2026-03-08', rows_per_day=1, timezone='hours'", {}),
        "short_year_in_model": ("ref('typed_by_hand'), '2026-03-08', rows_per_day=1", {}),
        "short_year_in_list": (f"{two_days}, rows_per_day=1, holidays=['12/25/26']", {}),
        "exact_minimum": (f"{two_days}, min_rows=1", {}),
        "hours_that_overlap": (f"{two_days}, rows_per_hour=1, period='hour'", {}),
        "no_count": (two_days, {}),
        "bad_weekday": (f"{two_days}, rows_per_day=1, weekdays=['Monday']", {}),
        "from_landed": ("source('landing', 'from_landed_feed'), '2013-01-01', rows_per_day=1", {}),
        "unsafe": (f"{two_days}, rows_from={COMPLETIONS}", {"revisions": "latest"}),
    }
    with open_lab() as lab:
        lab.write(
            "models/roster.sql",
            "select * from (values ('007', null, '2026-03-28', 2), ('007', '2026-03-28', '2026-03-28', 2),"
            " ('new', '2026-03-30', null, 5)) as roster (tenant_id, active_from, active_to, tills)",
        )
        lab.write("models/closed.sql", "select unnest(array['2026-04-03', '2026-04-06', null]) as business_date")
        for name, rows in tables.items():
            lab.write(f"models/{name}.sql", f"select * from (values {rows}")
        for name, (arguments, _) in rosters.items():
            lab.write(f"models/{name}.sql", call(arguments))
        lab.write("models/orphan.sql", call(f"{two_days}, rows_per_day=1"))
        lab.sql("alter table delivery_completion drop column manifest_revision")
        lab.declare(
            feed_table(),
            *(
                feed_table(f"{name}_feed", manifest=name, publish_as=f"{name}_out", **settings)
                for name, (_, settings) in rosters.items()
            ),
        )
        # A roster needs only its feed's settings, and parsing so many feeds' own models is slow.
        shutil.rmtree(lab.directory / "models/partition_gate")
        done = lab.dbt("run", "--select", "roster", "closed", "orphan", *tables, *rosters)
        assert done.error is None
        errors = {result.node.name: result.message for result in done.results if result.status == "error"}
        query = "select tenant_id, business_date, expected_row_count, delivery_deadline from {} order by 2, 1, 4"
        lines = {name: lab.sql(query.format(name)) for name in rosters if name not in errors}
        lines["spring_batches"] = lab.column("select batch_id from spring order by 1")
        (lines["this_month"],) = lab.column("select date_trunc('month', now() at time zone 'UTC')::date")
        (yesterday,) = lab.column("select (now() at time zone 'Pacific/Kiritimati')::date - 1")
        (lines["west_yesterday"],) = lab.column("select (now() at time zone 'Pacific/Pago_Pago')::date - 1")
    return {**lines, **errors, "yesterday": yesterday}


@pytest.mark.parametrize("roster", ["new_york", "havana"])
def test_a_count_per_hour_follows_the_local_clock(built, roster):
    assert len(built[roster]) == 365
    unusual = {day: count for _, day, count, _ in built[roster] if count != 24}
    assert unusual == {date(2013, 3, 10): 23, date(2013, 11, 3): 25}


def test_a_tenant_owes_rows_on_working_days_while_it_is_active_by_a_local_deadline(built):
    assert built["shops"] == [
        ("007", date(2026, 3, 27), 2, datetime(2026, 3, 28, 5, 30, tzinfo=UTC)),
        ("007", date(2026, 3, 28), 2, datetime(2026, 3, 29, 4, 30, tzinfo=UTC)),
        ("new", date(2026, 3, 30), 5, datetime(2026, 3, 31, 4, 30, tzinfo=UTC)),
        ("new", date(2026, 4, 4), 5, datetime(2026, 4, 5, 4, 30, tzinfo=UTC)),
    ]


def test_an_hour_that_the_clocks_skip_is_not_owed_and_one_that_they_repeat_is_owed_twice(built):
    assert built["spring_batches"] == ["2026-03-29T01", "2026-03-29T03"]
    assert [line[2:] for line in built["spring"]] == [(1, datetime(2026, 3, 29, hour, tzinfo=UTC)) for hour in (1, 2)]
    assert [line[2:] for line in built["autumn"]] == [
        (4, datetime(2026, 10, 25, 0, 10, tzinfo=UTC)),
        (8, datetime(2026, 10, 25, 2, 10, tzinfo=UTC)),
    ]


def test_a_week_owes_the_rows_of_its_working_days(built):
    assert built["weeks"] == [("007", date(2026, 3, 22), 14, None), ("new", date(2026, 3, 29), 25, None)]


def test_a_month_owes_its_minimum_once_it_has_ended(built):
    assert built["months"] == [
        ("007", date(2026, 2, 1), 9, datetime(2026, 3, 1, 5, tzinfo=UTC)),
        ("007", date(2026, 3, 1), 9, datetime(2026, 4, 1, 4, tzinfo=UTC)),
        ("new", date(2026, 3, 1), 9, datetime(2026, 4, 1, 4, tzinfo=UTC)),
        ("new", date(2026, 4, 1), 9, datetime(2026, 5, 1, 4, tzinfo=UTC)),
    ]
    assert built["ended_months"][-1][1] == (built["this_month"] - timedelta(days=1)).replace(day=1)


def test_tenants_and_holidays_may_be_listed_in_place(built):
    assert built["listed"] == [("a\\b", date(2026, 1, 2), 0, None), ("o'hare", date(2026, 1, 2), 0, None)]


def test_the_calendar_ends_on_the_feeds_own_yesterday(built):
    assert built["rolling"][-1][1] == built["yesterday"]


def test_a_tenants_own_time_zone_gives_its_hours_and_its_deadline(built):
    assert built["zoned"] == [
        ("berlin", date(2026, 3, 8), 24, datetime(2026, 3, 9, 5, tzinfo=UTC)),
        ("boston", date(2026, 3, 8), 23, datetime(2026, 3, 9, 10, tzinfo=UTC)),
        ("berlin", date(2026, 3, 9), 24, datetime(2026, 3, 10, 5, tzinfo=UTC)),
        ("boston", date(2026, 3, 9), 24, datetime(2026, 3, 10, 10, tzinfo=UTC)),
    ]


def test_a_day_appears_for_tenants_in_all_time_zones_at_once(built):
    east_today = built["yesterday"] + timedelta(days=1)
    for roster, last in {"begun_anywhere": east_today, "ended_everywhere": built["west_yesterday"]}.items():
        assert [line[:2] for line in built[roster][-2:]] == [("east", last), ("west", last)]


def test_a_holiday_is_a_minimum_of_zero_or_no_line_if_zero_would_need_a_completion(built):
    minimums = [(tenant, day.day, count) for tenant, day, count, _ in built["open_on_holidays"]]
    assert minimums == [("a", 1, 0), ("b", 1, 0), ("a", 2, 5), ("b", 2, 0)]
    assert [deadline is None for *_, deadline in built["open_on_holidays"]] == [True, True, False, True]
    assert [line[:3] for line in built["shut_on_holidays"]] == [("a", date(2026, 5, 2), 5)]


@pytest.mark.parametrize(
    ("roster", "complaint"),
    [
        ("offset_for_zone", "stores.hours has `UTC+1`, which is not a time zone"),
        ("short_year_in_model", "typed_by_hand.active_to has `11/3/26`, which is not a clear date"),
        ("short_year_in_list", "holidays has `12/25/26`"),
        ("no_count", "exactly one of rows_per_day"),
        ("exact_minimum", "needs `counts: at_least`"),
        ("hours_that_overlap", "needs `overlap: append`"),
        ("bad_weekday", "weekdays must be"),
        ("from_landed", "cannot come from the landed rows"),
        ("unsafe", "`require_completion: all`"),
        ("orphan", "must be the `manifest` of a feed"),
    ],
)
def test_a_roster_that_could_mislead_does_not_compile(built, roster, complaint):
    assert complaint in built[roster]


def test_a_tenant_with_no_completion_is_missing_until_it_declares_its_count(lab):
    day = "2026-09-22"
    lab.sql("alter table delivery_completion drop column manifest_revision, drop column batch_id")
    lab.write("models/owed.sql", call(f"['a', 'b', 'c'], '{day}', '{day}', rows_from={COMPLETIONS}"))
    lab.declare(**COUNTED)
    land = "insert into source_events select %s || n, %s, %s, null, 1, now() from generate_series(1, %s) as n"
    complete = "insert into delivery_completion values (%s, %s, true, %s, now())"
    lab.sql(land, "a", "a", day, 3)
    lab.sql(complete, "a", day, 3)
    lab.sql(land, "b", "b", day, 1)

    waiting = lab.run(day)
    assert (waiting["manifest_verdict"], waiting["final_decision"]) == ("pass", "RECOVER")
    assert reasons(waiting) == {("b", "COMPLETION_MISSING"), ("c", "COMPLETION_MISSING"), ("c", "MISSING_DELIVERY")}

    lab.sql(complete, "b", day, 2)
    lab.sql(complete, "c", day, 0)
    assert reasons(lab.run(day)) == {("b", "ROW_COUNT_MISMATCH")}

    lab.sql(land, "late b", "b", day, 1)
    assert lab.run(day)["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()


def test_a_drafted_roster_gives_a_verdict_and_follows_its_file(lab):
    lab.sql(
        "create table sales (store_id text, sold_on date, loaded_at timestamptz default now());"
        "insert into sales values ('007', '2026-09-22'), ('o''hare, \"2\"', '2026-09-22'), ('closed', '2026-01-05')"
        ", ('007', '2026-09-01')"
    )
    shutil.rmtree(lab.directory / "models")
    said = lab.cli("init", "--table", "sales", "--roster").stdout
    assert "run --batch 2026-09-22" in said
    assert "Nothing has landed for the" in said
    assert "Days with no rows are common for 1 tenant, such as 007" in said
    seed = lab.directory / "seeds/sales_roster.csv"
    assert seed.read_text().splitlines()[1:3] == ["007,2026-09-01,,1", "closed,2026-01-05,2026-01-05,1"]
    assert lab.run("2026-09-22")["final_decision"] == "PUBLISH"
    warned = {check["name"] for check in lab.cli("doctor", "--json").json["checks"] if check["status"] != "ok"}
    assert warned == {"key", "batch index"}

    seed.write_text(seed.read_text() + "new,,,1\n")
    assert reasons(lab.run("2026-09-22")) == {("new", "MISSING_DELIVERY")}

    saved = "Tenant ID;ACTIVE_FROM;active_to;min_rows;City\n 007 ;22.09.2026;;1;Köln\n;;;;\n"
    saved += "new;01.09.2026;03.11.2026;1;\n"
    seed.write_text(saved + '"o\'hare, ""2""";01.09.2026;;1;\n')
    assert reasons(lab.run("2026-09-22")) == {("new", "MISSING_DELIVERY")}
    assert lab.column("select active_to from sales_roster where tenant_id = 'new'") == [date(2026, 11, 3)]
    assert seed.read_text().startswith(saved)

    seed.write_text("tenant_id,active_from,active_to,min_rows\n007,2026-09-01,,1\nnew,2026-09-01,11/3/26,1\n")
    assert lab.dbt("seed").success
    for command, exit_code in {"run": 2, "init": 0, "doctor": 1}.items():
        done = lab.cli(command)
        assert done.exit_code == exit_code
        assert "line 3: active_to `11/3/26` has a two-digit year" in done.stdout + done.stderr


def test_the_gate_builds_a_tagged_roster_model_and_loads_a_seed_of_holidays(lab):
    day = "2026-09-22"
    lab.sql("create table stores as select unnest(array['tenant_a', 'tenant_b']) as code, null::date as closed_on")
    lab.write(
        "models/roster.sql",
        "{{ config(tags=['partition_gate_roster']) }}"
        " select code as tenant_id, closed_on as active_to from landing.stores",
    )
    lab.write("seeds/closed.csv", "business_date,tenant_id\n")
    lab.write("models/owed.sql", call(f"ref('roster'), '{day}', '{day}', min_rows=1, holidays=ref('closed')"))
    lab.declare(batch=None, manifest="owed", completions=None, counts="at_least")
    lab.land(tenants={"tenant_a": 2})
    assert reasons(lab.run(day, "--audit-only")) == {("tenant_b", "MISSING_DELIVERY")}

    lab.sql("insert into stores values ('tenant_c')")
    lab.write("seeds/closed.csv", "business_date,tenant_id\n22 Sep 2026,tenant_b\n")
    assert reasons(lab.run(day)) == {("tenant_c", "MISSING_DELIVERY")}
