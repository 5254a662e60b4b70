"""One list of scenarios for the late-row tools. A subclass gives it a warehouse, as the fixture `shop`."""

from datetime import UTC, date, datetime, timedelta

import yaml

from tests.adapters.warehouse import BUILT, RAW, ago, incremental, newer, source

EVENTS = "id integer, tenant varchar, amount integer, event_at instant, loaded_at instant"
LATEST = """
with deliveries as ({{ partition_gate.newly_loaded(source('raw', 'events'), ['tenant', 'id'], 'loaded_at') }}),
ranked as (
    select deliveries.*, row_number() over (partition by tenant, id order by loaded_at desc) as place from deliveries
)
select id, tenant, amount, event_at, loaded_at from ranked where place = 1
"""
TOTALS = """
{{ config(materialized='incremental',
    pre_hook="{{ partition_gate.delete_changed_partitions(source('raw', 'published')) }}") }}
select _gate_tenant_id, _gate_business_date, _partition_version, sum(amount) as total, '{{ invocation_id }}' as run
from ({{ partition_gate.changed_partitions(source('raw', 'published')) }}) as changed
group by 1, 2, 3
"""


def march(day, hour=12, **more):
    return datetime(2026, 3, day, hour, tzinfo=UTC, **more)


def reconcile(shop, *more, model=f"{RAW}.kept", key="id", event_time="event_at"):
    names = {"raw": f"{RAW}.events", "model": model, "key": key, "event-time": event_time, "loaded-at": "loaded_at"}
    return shop.cli("reconcile", *(f"--{flag}={name}" for flag, name in names.items()), "--json", *more)


def days(report):
    return [tuple(day.values()) for day in report["by_date"]]


def differences(comparison):
    kinds = ("missing", "extra", "repeated", "changed")
    return {kind: comparison[f"sample_{kind}_keys"] for kind in kinds if comparison[f"{kind}_rows"]}


class Scenarios:
    def test_reconcile_finds_and_explains_what_a_model_lacks_and_has_too_much_of(self, shop, tmp_path):
        on_time = [(day, "a", 10, march(day), march(day, 13)) for day in (1, 2, 3, 4)]
        shop.create("events", EVENTS, [*on_time, (5, None, 10, march(2), march(2, 13))])
        shop.sql(f"create table {RAW}.kept as select * from {RAW}.events")
        assert reconcile(shop, key="id,tenant").exit_code == 0

        shop.insert(
            "events",
            on_time[0],
            # Late, and delivered twice.
            (11, "a", 10, march(2), march(4)),
            (11, "a", 10, march(2), march(5)),
            # Loaded together with a later event, and a microsecond after one.
            (12, "a", 10, march(3, 11), march(3, 13)),
            (13, "a", 10, march(3, 11), march(3, 13, microsecond=1)),
            # Since the model's last run, and with nothing known.
            (14, "a", 10, march(6, 23), march(7, 0)),
            (15, None, 10, None, None),
        )
        shop.insert("kept", on_time[3], (99, "a", 10, march(9), None))
        done = reconcile(shop, "--both-ways", f"--keys-to={tmp_path / 'keys.csv'}", key="id,tenant")
        report = done.json
        assert (done.exit_code, report["missing_rows"], report["null_keys"]) == (20, 5, 1)
        assert days(report) == [
            ("2026-03-02", 3, 2, 1),
            ("2026-03-03", 3, 1, 2),
            ("2026-03-06", 1, 0, 1),
            (None, 1, 0, 1),
        ]
        assert (report["behind_watermark"], report["after_last_run"]) == (2, 1)
        assert report["event_time"] == ["2026-03-02T12:00:00+00:00", "2026-03-06T23:00:00+00:00"]
        assert report["load_time"] == ["2026-03-03T13:00:00+00:00", "2026-03-07T00:00:00+00:00"]
        assert report["lateness_seconds"] == {"min": 3600, "p50": 7200, "p90": 172800, "p99": 172800, "max": 172800}
        assert report["sample_keys"] == [["11", "a"], ["12", "a"], ["13", "a"], ["14", "a"], ["15", None]]
        assert sorted((tmp_path / "keys.csv").read_text().split()) == [
            "11,a",
            "12,a",
            "13,a",
            "14,a",
            "15,",
            "id,tenant",
        ]
        assert (report["extra_rows"], report["sample_extra_keys"]) == (1, [["99", "a"]])
        assert (report["duplicate_rows"], report["sample_duplicate_keys"]) == (1, [["4", "a"]])

        # A model that renames its key, holds it as text and keeps no time, in a zone where noon is the next day.
        shop.sql(f'create table {RAW}.bare as select cast(id as varchar) as "event id" from {RAW}.kept')
        flags = ("--model-key=event id", "--timezone=Pacific/Auckland", "--where=id < 12 -- the first few")
        report = reconcile(shop, *flags, model=f"{RAW.upper()}.Bare").json
        assert (days(report), report["fits_event_time_watermark"]) == ([("2026-03-03", 3, 2, 1)], True)
        assert report["event_time"] == ["2026-03-03T01:00:00+13:00"] * 2

        for complaint, done in {
            f"Did you mean `{RAW}.kept`": reconcile(shop, model=f"{RAW}.keptt"),
            "not a timestamp or a date": reconcile(shop, event_time="amount"),
            "nope": reconcile(shop, "--where=nope = 1"),
            "Mars": reconcile(shop, "--timezone=Mars"),
        }.items():
            assert (done.exit_code, complaint in done.stderr) == (2, True), done.stderr

    def test_lost_rows_are_detected_repaired_and_from_then_on_kept(self, shop):
        def statuses():
            done = shop.dbt("test")
            return {result.node.name: str(result.status) for result in done.results}

        def held(model="staged"):
            return shop.sql(f"select id, amount from {BUILT}.{model} order by id")

        rows = [(1, "a", 10, ago(5), ago(5)), (2, "a", 20, ago(3), ago(3)), (None, "a", 0, ago(30), ago(30))]
        shop.create("events", EVENTS, rows)
        common = {"raw": "source('raw', 'events')", "key": "id", "event_time": "event_at"}
        cases = {
            "warns": {},
            "fails": {"tenant": "tenant", "error_percent": 60},
            "is_within_its_grace": {"grace": "10 days", "loaded_at": "loaded_at"},
            "is_before_its_days": {"days": 2},
            "shares_a_date_in_utc": {"warn_percent": 60},
            "has_its_own_date_elsewhere": {"warn_percent": 60, "timezone": "Pacific/Honolulu"},
        }
        tests = [
            {"partition_gate.reconciles_with": {"name": name, "arguments": common | more}}
            for name, more in cases.items()
        ]
        shop.write("models/tests.yml", yaml.safe_dump({"models": [{"name": "staged", "data_tests": tests}]}))
        shop.models(
            staged=incremental(LATEST, unique_key=["tenant", "id"]),
            further=incremental("select * from {{ ref('staged') }}" + newer("event_at")),
        )
        assert shop.cli("init").exit_code == 0
        shop.build()

        # A row that commits behind the allowance is lost, and one within it is not.
        shop.insert("events", (3, "b", 30, ago(5, 5), ago(4)), (4, "a", 40, ago(9), ago(3, 10)))
        shop.build()
        assert held() == [(1, 10), (2, 20), (4, 40)]
        assert statuses() == dict(zip(cases, ["warn", "fail", "pass", "pass", "pass", "warn"], strict=True))

        # The second row moves the watermark, which must not pass the correction.
        shop.insert("events", (1, "a", 11, ago(5), ago(2)), (5, "a", 50, ago(1), ago(1)))
        flags = {"model": "staged", "key": "tenant,id"}
        assert reconcile(shop, "--repair", "--dry-run", **flags).json["repair"]["outcome"] == "dry_run"
        done = reconcile(shop, "--repair", "--where=id is not null", **flags)
        assert (done.exit_code, done.json["repair"]["before"]["missing_rows"]) == (0, 2)
        assert done.json["repair"]["rows_written"] in (3, None)
        assert held() == held("further") == [(1, 11), (2, 20), (3, 30), (4, 40), (5, 50)]

        # A load time in the future hides nothing, and a row with none is merged.
        shop.insert("events", (6, "a", 60, ago(1), ago(-400)))
        shop.build("--select", "staged")
        shop.insert("events", (7, "a", 70, ago(20), ago(1, 13)), (8, "a", 80, ago(20), None))
        shop.build("--select", "staged")
        assert [key for key, _ in held()] == [1, 2, 3, 4, 5, 6, 7, 8]

    def test_only_the_changed_partitions_are_rebuilt(self, shop):
        def build():
            shop.build()
            rows = shop.sql(f"select _gate_tenant_id, total, run from {BUILT}.totals")
            assert len(rows) == len({tenant for tenant, *_ in rows})
            return {tenant: (total, run) for tenant, total, run in rows}

        columns = "_gate_tenant_id varchar, _gate_business_date date, _publication_id bigint, amount integer"
        day = date(2026, 3, 1)
        rows = [(tenant, day, 1, 10) for tenant in ("same", "corrected", "withdrawn", "")]
        shop.create("published", columns, [*rows, (None, None, 1, 10)])
        shop.models(totals=TOTALS)
        assert shop.cli("init").exit_code == 0
        before = build()
        shop.sql(f"delete from {RAW}.published where _gate_tenant_id in ('corrected', 'withdrawn')")
        shop.insert("published", ("corrected", day, 2, 11), ("new", day, 2, 5))
        after = build()
        assert {tenant: total for tenant, (total, _) in after.items()} == {
            "same": 10,
            "": 10,
            None: 10,
            "corrected": 11,
            "new": 5,
        }
        assert {tenant for tenant in after if after[tenant] == before.get(tenant)} == {"same", "", None}

    def test_compare_names_exactly_the_models_that_differ_from_a_rebuild(self, shop):
        rows = [(key, "a", 10 * key, ago(10 - key), ago(10 - key)) for key in (1, 2, 3, 4)]
        shop.create("events", EVENTS, rows, loaded_at_field="loaded_at")
        events, kept = source("events"), f"select * from {source('events')}"
        stamps = (
            "current_timestamp as built_at, '{{ invocation_id }}' as run, cast(random() as double precision) as luck"
        )
        shop.models(
            by_load_time=incremental(
                f"select id, amount > 20 as is_large, array[amount] as amounts, loaded_at, {stamps} from {events}"
                + newer("loaded_at", ">=")
            ),
            by_event_time=incremental(kept + newer("event_at")),
            hides_deletes=incremental(f"select * from ({kept} where amount > 0) as live" + newer("loaded_at")),
            appends=incremental(kept + newer("loaded_at"), incremental_strategy="append"),
            keyless=incremental(
                f"select tenant, cast(amount as double precision) / 3 as third, event_at from {events}"
                + newer("event_at"),
                incremental_strategy="append",
                unique_key=None,
            ),
        )
        shop.build()
        exit_code, found = shop.compare()
        assert (exit_code, {one["outcome"] for one in found.values()}) == (0, {"equal"}), found
        assert found["by_load_time"]["left_out_columns"] == ["built_at", "run", "luck"]

        # A late row, a correction and a soft delete, which dbt runs over. Then a row that it has not seen.
        shop.sql(f"delete from {RAW}.events where id in (2, 3)")
        shop.insert("events", (5, "a", 50, ago(20), ago(3)), (2, "a", 21, ago(8), ago(3)), (3, "a", 0, ago(7), ago(3)))
        shop.build()
        shop.insert("events", (6, "a", 60, ago(2), ago(2) + timedelta(minutes=1)))
        exit_code, found = shop.compare()
        keyless = found.pop("keyless")
        assert {name: differences(one) for name, one in found.items()} == {
            "by_load_time": {},
            "by_event_time": {"missing": [["5"]], "changed": [["2"], ["3"]]},
            "hides_deletes": {"extra": [["3"]]},
            "appends": {"repeated": [["2"], ["3"]]},
        }, found
        assert (exit_code, found["by_load_time"]["outcome"]) == (20, "equal")
        assert found["by_event_time"]["changed_columns"] == {"amount": 2, "loaded_at": 2}
        assert {one["awaiting_rows"] for one in found.values()} == {1}
        assert (keyless["missing_rows"], keyless["changed_columns"]) == (2, {"third": 2})
        assert "build it first" in keyless["reason"]
