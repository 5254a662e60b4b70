"""The audit, over the many ways in which people write an incremental filter."""

# One case a line reads best.
# ruff: noqa: E501

import json

import pytest
import yaml
from typer.testing import CliRunner

from partition_gate_dagster.cli.app import app
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.audit import audit_project

SOURCES = """
sources:
  - name: raw
    tables:
      - name: events
        config: {loaded_at_field: loaded_at, event_time: event_at}
      - name: orders
        loaded_at_field: "convert_timezone('UTC', synced)"
      - name: undeclared
      - name: swaps
        loaded_at_field: block_time
      - name: measured
        loaded_at_field: updated_at
      - name: vouched
        config: {meta: {audit_incrementals: {load_time: written}}}
      - name: tested
        identifier: tested_v2
        config: {loaded_at_field: loaded_at, event_time: loaded_at}
        columns: [{name: id, data_tests: [unique]}]
      - name: gated
        config: {loaded_at_field: loaded_at, meta: {partition_gate: {publish_as: published}}}
"""
MACROS = """
{% macro _since(column) %}{{ column }} > (select max({{ column }}) from {{ this }}){% endmacro %}
{% macro newest(column) %}
  {% set result = run_query('select max(' ~ column ~ ') from ' ~ this) %}
  {{ return(result.columns[0].values()[0]) }}
{% endmacro %}
{% macro recent(column) %}{{ return(adapter.dispatch('recent')(column)) }}{% endmacro %}
{% macro default__recent(column) %}true{% endmacro %}
{% macro snowflake__recent(column) %}{{ column }} >= dateadd(day, -3, current_date){% endmacro %}
{% macro optionally() %}{% if var('from', none) %} where day >= '{{ var("from") }}' {% endif %}{% endmacro %}
{% macro tidy() %}{{ adapter.dispatch('tidy')() }}{% endmacro %}
{% macro default__tidy() %}{{ prune(3) }}{% endmacro %}
{% macro prune(days) %}delete from {{ this }} where day < current_date - {{ days }}{% endmacro %}
{% macro share() %}grant select on {{ this }} to reporter{% endmacro %}
{% macro is_incremental() %}{{ return(adapter.get_relation(this.schema, this.table) is not none) }}{% endmacro %}
{% macro forever() %}{{ forever() }}{% endmacro %}
"""
UPSTREAM = {
    "renamed": "select id, loaded_at as synced_at, event_at as loaded_at from EVENTS",
    "stamped": "select id, current_timestamp as built_at from EVENTS",
    "over_published": "select * from {{ ref('published') }}",
    "lately": "select * from EVENTS where event_at > current_date - 3",
    "undeleted": "select * from EVENTS where deleted_at is null",
    "unreadable": "select from where",
}
CONFIG = "{{ config(materialized='incremental', unique_key='id') }}"
MARK = "(select coalesce(max(loaded_at), '1900-01-01') from {{ this }})"
GOOD = f"loaded_at >= {MARK}"


def when(text):
    return "{% if is_incremental() %} " + text + " {% endif %}"


def where(condition, table="EVENTS", columns="*"):
    return f"select {columns} from {table} {when('where ' + condition)}"


def mark_of(column):
    return MARK.replace("loaded_at", column)


def configured(settings, sql):
    return "{{ config(" + settings + ") }}" + sql


OURS = "with new as ({{ partition_gate.newly_loaded(source('raw', 'events'), 'id', '%s') }}) select %s from new"
PARTITIONS = "select count(*) from ({{ partition_gate.changed_partitions(ref('published')) }}) as p"
BY_PARTITION = PARTITIONS + " where amount > 0 group by _gate_tenant_id, _gate_business_date"
PREDICATE = "incremental_predicates=['DBT_INTERNAL_DEST.day >= %s']"
HOOK = "pre_hook=\"{{ partition_gate.delete_changed_partitions(ref('published')) }}\""
DAYS = "select *, event_at::date as day from EVENTS " + when(f"where event_at::date in (select event_at::date from EVENTS where {GOOD})")  # fmt: skip
OVERWRITE = "incremental_strategy='insert_overwrite', partition_by={'field': '%s', 'granularity': '%s'}"
BY_DAY = "unique_key='day', incremental_strategy='delete+insert'"

# Each case: the SQL, and words that the reason must have.
SAFE = [
    (where(GOOD), "does not look back"),
    (configured("unique_key=['tenant_id', 'id']", where(GOOD)), "load time"),
    (where(f"{MARK} <= LOADED_AT"), "load time"),
    (where(f"not (loaded_at < {MARK})"), "load time"),
    (where("loaded_at >= coalesce((select max(loaded_at) from {{ this }}), '1900-01-01'::timestamp)"), "load time"),
    (where("loaded_at >= (select nvl(max(loaded_at), to_timestamp('1970-01-01')) from {{ this }})"), "load time"),
    (where(f"loaded_at > {MARK} - interval '3 hours'"), "looks back"),
    (where(f"loaded_at >= dateadd(hour, -3, {MARK})"), "looks back"),
    (where("loaded_at >= (select coalesce(dateadd('day', -1, max(loaded_at)), '1900-01-01') from {{ this }})"), "back"),
    (where("loaded_at >= {{ dbt.dateadd('hour', -3, \"coalesce((select max(loaded_at) from \" ~ this ~ \"), '1900-01-01')\") }}"), "back"),
    (where(f"loaded_at::date >= {MARK}::date"), "load time"),
    (where("loaded_at >= (select max(loaded_at) from {{ this }}) or not exists (select 1 from {{ this }})"), "load"),
    (where("(select max(loaded_at) from {{ this }}) is null or loaded_at >= (select max(loaded_at) from {{ this }})"), "load"),
    (where("loaded_at >= (select max(loaded_at) from {{ this }}) or (select count(*) from {{ this }}) = 0"), "load"),
    (where(f"synced >= {mark_of('synced')}", "ORDERS"), "raw.orders.synced"),
    (where(f"_fivetran_synced >= {mark_of('_fivetran_synced')}", "{{ source('raw', 'undeclared') }}"), "load time"),
    (where(f"synced_at >= {mark_of('synced_at')}", "{{ ref('renamed') }}"), "raw.events.loaded_at"),
    (where(f"loaded_at >= {mark_of('seen')}", columns="id, loaded_at as seen"), "load time"),
    (where(GOOD, columns="{{ dbt_utils.generate_surrogate_key(['id']) }} as id, payload:a.b::string as b, loaded_at"), "load"),
    (where("loaded_at >= dateadd(day, -3, current_timestamp())"), "no pause"),
    (where("_publication_id > (select coalesce(max(_publication_id), 0) from {{ this }})", "{{ ref('published') }}"), "commit"),
    (f"with a as (select id, loaded_at as t from EVENTS), b as (select id, t as event_at from a) {where('event_at >= ' + mark_of('event_at'), 'b')}", "raw.events.loaded_at"),
    (f"{when('with m as ' + MARK)} {where('loaded_at >= (select * from m)')}", "load time"),
    (f"select id, count(*) n, max(loaded_at) loaded_at from EVENTS {when(f'where id in (select id from EVENTS where {GOOD})')} group by id", "load time"),
    (OURS % ("loaded_at", "*"), "looks back"),
    (OURS % ("loaded_at", "id, count(*), max(loaded_at) as loaded_at") + " group by id", "looks back"),
    (where(GOOD, "(select id, cast(loaded_at as timestamp_ntz(9)) as loaded_at from EVENTS) e"), "load time"),
    (where(GOOD, columns="{{ dbt_utils.star(source('raw', 'events'), except=['a']) }}"), "load time"),
    (where(f"loaded_at + interval '1 hour' > {MARK}"), "looks back"),
    (where(f"loaded_at::date > {MARK}::date - 1"), "does not look back"),
    (where(f"loaded_at::date >= {MARK} - interval '2 days'"), "looks back"),
    (where("loaded_at::date >= current_date - 1"), "no pause"),
    (configured(BY_DAY, DAYS), "load time"),
    (where(GOOD) + "{% if target.name != 'prod' %} limit 100 {% endif %}", "load time"),
    (f"select * from EVENTS where true {when('and ' + GOOD)}" + "{% if target.name in ('dev', 'ci') %} and event_at > current_date - 3 {% endif %}", "load"),
    (configured("post_hook=['{{ share() }}', 'analyze {{ this.render() }}']", where(GOOD)), "load time"),
    (configured(HOOK, BY_PARTITION), "publication changed"),
    (configured("incremental_strategy='delete+insert'", where(GOOD, "{{ source('raw', 'tested') }}")), "load time"),
    (where(f"written >= {mark_of('written')}", "{{ source('raw', 'vouched') }}"), "raw.vouched.written"),
    (where(f"events.{GOOD}", columns="events.id, events.loaded_at"), "raw.events.loaded_at"),
    (where(f"tested_v2.{GOOD}", "{{ source('raw', 'tested') }}"), "raw.tested.loaded_at"),
    (OURS % ("loaded_at", "*") + " qualify row_number() over (partition by id order by n desc) = 1", "looks back"),
    (f"select * from ({OURS % ('loaded_at', '*, row_number() over (partition by id order by n) as place')}) r where place = 1", "looks back"),
    (f"select * from EVENTS where id is not null {when('and ' + GOOD)}", "load time"),
    ("select e.*, o.total from EVENTS e left join ORDERS o using (id)", "no incremental filter"),
    ("select * from (select * from EVENTS union all select * from ORDERS) u where day::date between '2025-12-01' and '2025-12-31'", "no incremental filter"),
    ("{% set q %} create temp table s.new as " + where(GOOD) + " -- new {% endset %}{% do run_query(q) %} select * from s.new", "load time"),
]  # fmt: skip
# Safe, but for a remark on an empty first build.
MINOR = [
    (where("loaded_at >= (select max(loaded_at) from {{ this }})"), "is NULL"),
    (where("loaded_at >= (select max(loaded_at) - interval '1 day' from {{ this }})"), "is NULL"),
    (where("loaded_at >= (select max(coalesce(loaded_at, '1900-01-01')) from {{ this }})"), "is NULL"),
    (where("loaded_at >= (select max(loaded_at) from {{ this }}) or loaded_at is null"), "is NULL"),
    (where("loaded_at >= (select coalesce(max(loaded_at), null) from {{ this }})"), "is NULL"),
    (where("loaded_at >= (select coalesce(max(loaded_at), '1900-01-01') from {{ this }} group by tenant)"), "NULL"),
    (where("loaded_at >= (select coalesce(max(loaded_at), current_date) from {{ this }})"), "loaded before"),
    (where("loaded_at >= (select coalesce(max(loaded_at), '9999-12-31') from {{ this }})"), "loaded before"),
]  # fmt: skip
UNSAFE = [
    (where(f"visit_date > {mark_of('visit_date')}", "UNDECLARED"), "the rest of that day"),
    (where(f"seen::date > {mark_of('seen')}::date", "UNDECLARED"), "the rest of that day"),
    (where("event_at > (select max(event_at) from {{ this }})"), "raw.events.event_at, which is not the load time"),
    (where(f"event_at >= {mark_of('event_at')} - interval '3 days'"), "not the load time"),
    (where("date_trunc('day', event_at) >= (select max(day) from {{ this }})"), "not the load time"),
    (where("id > (select max(id) from {{ this }})"), "not the load time"),
    (where("event_at > (select event_at from {{ this }} order by event_at desc limit 1)"), "not the load time"),
    (where("e.event_at > (select max(t.event_at) from {{ this }} t where t.tenant = e.tenant)", "EVENTS e"), "not the"),
    (where("event_at > (select max(event_at) from {{ this.schema }}.{{ this.identifier }})"), "not the load time"),
    (where("event_at > (select max(event_at) from {{ this }}) or event_at is null"), "not the load time"),
    (where("coalesce(updated_at, event_at) > (select max(event_at) from {{ this }})"), "not the load time"),
    (where(f"{GOOD} and event_at >= current_date - 30"), "fixed window"),
    (where("event_at >= dateadd(day, -3, current_date())"), "fixed window"),
    (where("event_at >= dateadd(day, -{{ var('days') }}, sysdate())"), "fixed window"),
    (where("event_at between current_date - 7 and current_date"), "fixed window"),
    (where("event_at::date = current_date - 1"), "fixed window"),
    (where("datediff(day, event_at, getdate()) <= 3"), "fixed window"),
    (where("event_at >= '{{ (run_started_at - modules.datetime.timedelta(days=3)).strftime(\"%F\") }}'"), "window"),
    (where("event_at >= '{{ var(\"start\") }}' and event_at < '{{ var(\"end\") }}'"), "fixed window"),
    (where("{{ recent('event_at') }}"), "fixed window"),
    ("select * from EVENTS where event_at >= current_date - 3", "fixed window"),
    ("select * from EVENTS where event_at >= $since", "fixed window"),
    ("select * from EVENTS where event_at >= last_run()", "fixed window"),
    (where("{{ _since('event_at') }}"), "not the load time"),
    (where("event_at > '{{ newest(\"event_at\") }}'"), "not the load time"),
    (where("event_at > '{{ dbt_utils.get_single_value(\"select max(event_at) from \" ~ this) }}'"), "not the load"),
    ("{% call statement('m', fetch_result=true) %} select max(event_at) from {{ this }} {% endcall %}" + where("event_at > '{{ load_result(\"m\")[\"data\"][0][0] }}'"), "not the load"),
    (where(f"loaded_at > {MARK}"), "strict"),
    (where(f"loaded_at > {MARK} - interval '0 hours'"), "strict"),
    (where(f"loaded_at >= dateadd(second, 1, {MARK})"), "moved forward"),
    (where(f"loaded_at >= {MARK} - interval '-1 hour'"), "moved forward"),
    (where(f"loaded_at >= {mark_of('event_at')}"), "clocks differ"),
    (where(GOOD, "EVENTS e", "id, e.event_at as loaded_at"), "clocks differ"),
    (where(f"loaded_at >= {mark_of('built')}", columns="*, current_timestamp as built"), "clocks differ"),
    (where(GOOD, "(select id, event_at as loaded_at from EVENTS) as e"), "raw.events.event_at"),
    (where(GOOD, "(select id, loaded_at from EVENTS union all select id, event_at from EVENTS) e"), "event_at"),
    (where(GOOD, "{{ ref('renamed') }}"), "raw.events.event_at"),
    (where(f"seen >= {mark_of('seen')}", columns="id, event_at as seen"), "raw.events.event_at"),
    (where(GOOD, "{{ ref('published') }}"), "a published table"),
    (where(GOOD, "{{ ref('over_published') }}"), "a published table"),
    (where(f"event_at >= {mark_of('event_at')}", "{{ source('raw', 'undeclared') }}"), "an event's time"),
    (where(f"loaded_at > {MARK}", "{{ source('raw', 'undeclared') }}"), "strict"),
    (f"select e.* from EVENTS e {when('join (select max(event_at) m from {{ this }}) w on e.event_at > w.m')}", "not the load"),
    (f"select id, max(event_at) m from EVENTS group by id {when('having max(event_at) > (select max(m) from {{ this }})')}", "not the load"),
    (where("event_at::date in (current_date, current_date - 1)"), "fixed window"),
    (where("event_at > all (select event_at from {{ this }})"), "not the load time"),
    (where("(a = 1 and {{ _since('event_at') }}) or (a = 2 and {{ _since('updated_at') }})"), "not the load time"),
    ("select * from EVENTS {% if load_relation(this) is not none %} where {{ _since('event_at') }} {% endif %}", "not the"),
    ("select * from EVENTS {% if is_incremental() and not var('all', none) %} where {{ _since('event_at') }} {% endif %}", "not the"),
    (OURS % ("event_at", "*"), "not the load time"),
    (configured("incremental_strategy='microbatch'", "select * from EVENTS"), "microbatch"),
    (where(f"loaded_at::date > ({MARK} - interval '1 hour')::date"), "less than it rounds"),
    (where(f"date_trunc('month', loaded_at) > date_trunc('month', dateadd(day, -3, {MARK}))"), "less than it rounds"),
    (where(GOOD, "EVENTS e", "id, dateadd(hour, 9, e.loaded_at) as loaded_at"), "moved forward"),
    (where("event_at > (select last_run from runs where name = 'events')"), "not the load time"),
    (where("event_at >= (select coalesce(max(event_at), '1900-01-01') - 3 from analytics.events)"), "not the load time"),
    (where("not exists (select 1 from {{ this }} t where t.day = e.day)", "EVENTS e"), "skips each day"),
    (where("event_at::date not in (select distinct event_at::date from {{ this }})"), "already holds"),
    (configured(OVERWRITE % ("event_at", "day"), where(GOOD)), "overwrites each partition"),
    (where("{{ _since('event_at') }}", "({{ dbt_utils.union_relations([source('raw', 'events'), source('raw', 'orders')]) }})"), "not the"),
    (configured(BY_DAY, where("not exists (select 1 from {{ this }} t where t.day = e.day)", "EVENTS e")), "skips each day"),
    (where("block_time >= current_date - 1", "{{ source('raw', 'swaps') }}"), "an event's time"),
    (where("block_time >= current_date - 1", "{{ ref('unreadable') }}"), "an event's time"),
    (where("block_time >= current_date - 1", "UNDECLARED a join {{ source('raw', 'swaps') }} b using (id)"), "an event's time"),
    (where("{{ _since('order_date') }}", columns="order_date, count(*)") + " {{ dbt_utils.group_by(n=1) }}", "not the load time"),
    ("select * from {% if is_incremental() %} EVENTS where {{ _since('event_at') }} {% endif %}", "not the load time"),
    (where("event_at > '{{ newest(\"event_at\") }}'") + " -- was '{{ newest(\"day\") }}' too", "not the load time"),
    (configured("incremental_strategy='microbatch', lookback=0", "select * from {{ source('raw', 'tested') }}"), "lookback=0"),
    (configured("incremental_strategy='insert_overwrite'", where(GOOD)), "whole table"),
    (configured("unique_key=none", where(GOOD)), "doubled"),
    (configured("unique_key=none", "select * from EVENTS"), "doubled"),
    (configured("incremental_strategy='append'", where(f"loaded_at > {MARK} - interval '1 hour'")), "doubled"),
    (configured(PREDICATE % "current_date - 7", where(GOOD)), "hides older rows"),
    (f"select * from EVENTS where not coalesce(_fivetran_deleted, false) {when('and ' + GOOD)}", "soft delete"),
    ("select * from EVENTS where is_deleted = false or is_deleted is null", "soft delete"),
    (where(GOOD, "{{ ref('undeleted') }}"), "soft delete"),
]  # fmt: skip
UNKNOWN = [
    (where(GOOD, columns="md5(line || account) as id, loaded_at"), "made of account, line"),
    (configured("unique_key=['line', 'account']", where(GOOD)), "made of account, line"),
    (where("seen_at >= (select max(seen_hour) from {{ this }})", "UNDECLARED", "date_trunc('hour', seen_at) as seen_hour, count(*)") + " group by 1", "nothing shows"),
    ("{% for day in range(var('days')) %}{% endfor %}" + where(GOOD), "needs a value for `days`."),
    ("{% for day in range(newest('day')) %}{% endfor %}" + where(GOOD), "needs the result of a query in the macro `newest`, so"),
    (where(GOOD) + " and and", "does not parse as snowflake"),
    ("select {% if %}", "Jinja does not parse"),
    ("select {{ forever() }}", "cannot be rendered"),
    ("select {{ ''.__class__.__mro__[1].__subclasses__() }}", "cannot be rendered"),
    (where("{{ other_package.filter('event_at') }}"), "other_package.filter"),
    ("select * from EVENTS where {{ other_package.filter('event_at') }}", "other_package.filter"),
    ("select * from EVENTS {{ other_package.filter('event_at') }}", "does to its rows"),
    ("{{ other_package.whole_model() }}", "not one SELECT"),
    ("select * from EVENTS {{ no_such_macro() }}", "no_such_macro"),
    (where("is_new(loaded_at)"), "no longer meets"),
    (where("kind = 'new'"), "no longer meets"),
    (where(f"{GOOD} and kind = 'new'"), "no longer meets"),
    (where(f"{GOOD} and event_at < current_date"), "not one that"),
    (where(f"loaded_at <= {MARK}"), "not one that"),
    (where(f"loaded_at::date >= {MARK}"), "not one that"),
    (where(f"date_trunc('month', loaded_at) >= {MARK}::date"), "not one that"),
    (where(f"convert_timezone('Asia/Tokyo', loaded_at) >= {MARK}"), "not one that"),
    (where(f"loaded_at between {MARK} and '2020-01-01'"), "not one that"),
    (where(f"loaded_at >= greatest({MARK}, current_date)"), "not one that"),
    (where("loaded_at >= '{{ var(\"start\") }}'"), "known to be safe"),
    (where("loaded_at >= current_date"), "known to be safe"),
    (where("day in (select day from EVENTS except select day from {{ this }})"), "from another's"),
    (where("day in (select max(day) from EVENTS)"), "not one that"),
    ("select e.* from EVENTS e join runs r on e.event_at > r.last_run", "loses its partner"),
    ("select * from EVENTS where day = '{{ var(\"day\", \"2024-01-01\") }}'", "no longer meets"),
    ("select * from {{ ref('lately') }}", "not one that"),
    ("select * from EVENTS e join ORDERS o using (id) where o.valid_to > current_date", "known to be safe"),
    (where(GOOD, "{{ source('raw', 'undeclared') }}"), "nothing shows"),
    (where(GOOD, "{{ ref('unreadable') }}"), "nothing shows"),
    (where(f"built_at >= {mark_of('built_at')}", "{{ ref('stamped') }}"), "never overlap"),
    (where(GOOD, columns="id"), "known to be safe"),
    (where(f"o.synced >= {mark_of('synced')}", "EVENTS e join ORDERS o using (id)", "e.id, o.synced"), "second table"),
    (where(f"b.{GOOD}", "EVENTS a join EVENTS b on a.parent = b.id", "a.id, b.loaded_at"), "second table"),
    (where(GOOD, "(select id, loaded_at from EVENTS union all select id, synced from ORDERS) u"), "several filters"),
    (where(GOOD, columns="id, sum(n), max(loaded_at) as loaded_at") + " group by id", "aggregates"),
    (OURS % ("loaded_at", "min(id) as id, day, max(loaded_at) as loaded_at") + " group by day", "joined table"),
    (where(GOOD, columns="*, lag(kind) over (partition by parent order by event_at)"), "aggregates"),
    (where(GOOD) + " limit 1000", "LIMIT"),
    (where(f"id in (select id from EVENTS where kind = 'a' and {GOOD})"), "no longer meets"),
    (f"select * from EVENTS {when('sample (10)')}", "does to its rows"),
    (f"select * from EVENTS {when('except select * from {{ this }}')}", "from another's"),
    (f"select * from EVENTS where id not in ({where(GOOD, columns='id')})", "not one that"),
    ("select * from {% if is_incremental() %} ORDERS {% else %} EVENTS {% endif %}", "sees no filter"),
    ("select * from EVENTS {% if var('from', none) %} where day >= '{{ var(\"from\") }}' {% endif %}", "sees no filter"),
    ("select * from EVENTS qualify dense_rank() over (order by day desc) <= 3", "not one that"),
    ("select {% for _ in range(99999) %}" + "a, " * 20 + "{% endfor %} 1", "longer than"),
    (configured("pre_hook='delete from {{ this }} where day > current_date - 3'", where(GOOD)), "hook deletes"),
    (configured("materialized='insert_by_period'", "select * from EVENTS"), "materialization"),
    (PARTITIONS, "its pre-hook"),
    (f"with a as ({where(GOOD)}) select x.* from a x join a y on x.parent = y.id", "second table"),
    ("select * from EVENTS where batch = '{{ var(\"batch\", \"a\") }}'", "no longer meets"),
    ("select e.* from EVENTS e join {{ ref('lately') }} using (id)", "loses its partner"),
    ("select e.* from EVENTS e join generate_series(current_date - 3, current_date) d on e.day = d", "does to its rows"),
    ("select e.* from EVENTS e join (select current_date - 1 as day) d using (day)", "loses its partner"),
    (where("loaded_at >= (select coalesce(max(loaded_at), '1900-01-01') from ORDERS)"), "known to be safe"),
    (where("id not in (select id from {{ this }})"), "not one that"),
    (where("not exists (select 1 from {{ this }} t where t.kind = e.kind)", "EVENTS e"), "not one that"),
    (f"select e.* from EVENTS e {when('left join {{ this }} t on e.id = t.id where e.n > t.n')}", "not one that"),
    (where(f"event_at >= (select min(event_at) from EVENTS where {GOOD})"), "not one that"),
    ("select * from EVENTS where day = (select max(day) from EVENTS)", "not one that"),
    ("select * from EVENTS where event_at > (select last_run from runs)", "known to be safe"),
    ("select * from EVENTS where day = '{{ other_package.today() }}'", "not one that"),
    ("with w as (select {{ other_package.since() }} as t) select e.* from EVENTS e, w where e.event_at > w.t", "loses its partner"),
    ("select * from EVENTS {% if target.name == 'eu' %} where event_at > current_date {% endif %}", "target.name"),
    ("select * from EVENTS {{ optionally() }}", "sees no filter"),
    (where("loaded_at::date >= current_timestamp - interval '6 hours'"), "known to be safe"),
    (where("loaded_at::date > current_date - 1"), "known to be safe"),
    (where("date_trunc('month', loaded_at) >= current_date - 3"), "known to be safe"),
    (where("_partitiontime >= current_date - 3"), "nothing shows"),
    (where(GOOD, "EVENTS e", "id, convert_timezone('Asia/Tokyo', e.loaded_at) as loaded_at"), "not one that"),
    (configured(BY_DAY, where(GOOD)), "several rows share"),
    (configured("unique_key=['tenant_id', 'business_date']", where(GOOD)), "several rows share"),
    (f"with c as (select id from EVENTS where kind = 'a' {when('and ' + GOOD)}) select * from EVENTS where id in (select id from c)", "no longer meets"),
    (f"with c as ({where(GOOD, columns='parent')}) select * from EVENTS where id in (select parent from c)", "joined table"),
    (where("loaded_at >= current_date - 3", columns="id, our_own_aggregate(kind)") + " group by 1", "aggregates"),
    (where(f"e.{GOOD}", "EVENTS e full join ORDERS o using (id)", "id, e.loaded_at"), "second table"),
    (where("loaded_at >= current_timestamp - interval '3 days ago'"), "known to be safe"),
    (where(f"loaded_at >= {MARK} - interval '1 day -25:00:00'"), "not one that"),
    (where("loaded_at between current_date - 1 and current_date - 3"), "known to be safe"),
    (where("loaded_at >= current_timestamp - interval '3 hours' and loaded_at < current_date"), "not one that"),
    (where("loaded_at >= current_date - 1", "(select * from EVENTS where loaded_at < current_date - 1) e"), "not one that"),
    (configured("post_hook='delete from {{ this }} where day < current_date'", "select * from EVENTS"), "hook deletes"),
    (configured(HOOK + ", post_hook='truncate {{ this }}'", BY_PARTITION), "hook deletes"),
    (configured(HOOK.replace("pre_", "post_"), PARTITIONS), "its pre-hook"),
    (configured("pre_hook='{{ tidy() }}'", where(GOOD)), "hook deletes"),
    (configured("post_hook='{{ other_package.clean(this) }}'", where(GOOD)), "not installed"),
    (where(f"{GOOD} or event_at > current_date - 3"), "several filters"),
    (where(f"{GOOD} and loaded_at < current_timestamp"), "not one that the audit understands"),
    (where(GOOD) + " qualify row_number() over (partition by id order by loaded_at desc) = 1 -- the end", "de-duplicates"),
    (where(f"e.{GOOD}", "EVENTS e left join ORDERS o on e.id = o.id", "e.*, o.total"), "second table"),
    (where("not exists (select 1 from {{ this }} t where t.id = e.id)", "EVENTS e"), "not one that the audit understands"),
    ("select * from EVENTS where kind <> 'test'", "no longer meets"),
    (f"select * from EVENTS where 1 = 1 and kind <> 'test' {when('and ' + GOOD)}", "no longer meets"),
    (f"select * from EVENTS where event_at >= '2020-01-01' {when('and ' + GOOD)}", "no longer meets"),
    ("select * from EVENTS where {% if is_incremental() %}" + GOOD + "{% else %} day >= '2020-01-01' {% endif %}", "differs from a full one"),
    ("with c0 as (select * from EVENTS)" + "".join(f", c{n + 1} as (select * from c{n} union select * from c{n})" for n in range(40)) + where(GOOD, "c40"), "second table"),
    (configured(HOOK, PARTITIONS), "de-duplicates"),
    (where("loaded_at >= (select case when max(loaded_at) is null then '1900-01-01' else max(loaded_at) end from {{ this }})"), "known to be safe"),
    (where("loaded_at >= coalesce((select loaded_at from {{ this }} order by 1 desc limit 1), '1900-01-01')"), "known to be safe"),
    (where(GOOD, "(select id, convert_timezone('UTC', loaded_at) as loaded_at from EVENTS) e"), "known to be safe"),
    (where(GOOD, columns="*, '{{ invocation_id }}' as run, (select name from kinds limit 1) as kind"), "second table"),
    (where(GOOD, "EVENTS e join ORDERS o on o.id = e.id and e.event_at >= o.valid_from", "e.*"), "second table"),
    (f"select e.* from EVENTS e {when('left join {{ this }} t on e.id = t.id where t.id is null')}", "not one that the audit understands"),
    (where("id not in (select id from {{ this }} where id is not null)"), "not one that the audit understands"),
    (f"with c as ({where(GOOD, columns='distinct id')}) select id, count(*), max(loaded_at) loaded_at from EVENTS e join c using (id) group by 1", "joined table"),
    (f"with s as ({where(GOOD)}) " + "{{ dbt_utils.deduplicate('s', 'id', 'loaded_at desc') }}", "de-duplicates"),
    (configured(OVERWRITE % ("day", "day"), DAYS), "strategy"),
    (where(f"loaded_at > {MARK} + interval '3 days ago'"), "known to be safe"),
    (where("loaded_at between current_timestamp - interval '3 days' and current_timestamp - interval '1 hour'"), "known to be safe"),
    (configured("pre_hook='truncate {{ this }}'", "select * from EVENTS"), "hook deletes"),
    (where("event_at >= '2024-01-01'"), "sees no filter"),
    (where(GOOD, "(select * replace (event_at as loaded_at) from EVENTS) as e"), "nothing shows"),
    (configured(OVERWRITE % ("day", "month"), DAYS), "strategy"),
    ("select * from EVENTS {% if target.name | lower == 'prod' %} where event_at > current_date {% endif %}", "known to be safe"),
    (where(f"loaded_at >= {MARK} - interval '3 days ago'"), "known to be safe"),
    (f"{where(GOOD)} union all {where('event_at > current_date - 1')}", "several filters"),
    (where(f"modified >= {mark_of('modified')}", "UNDECLARED"), "nothing shows"),
    (where("updated_at >= current_date - 3", "{{ source('raw', 'measured') }}"), "nothing shows"),
    (where(f"_fivetran_synced >= {mark_of('_fivetran_synced')}", "{{ ref('a_snapshot') }}"), "nothing shows"),
    (configured("incremental_strategy='delete+insert'", where(GOOD)), "several rows share"),
    (configured("incremental_strategy='microbatch'", "select * from {{ source('raw', 'tested') }}"), "strategy"),
    (configured(PREDICATE % "(select min(day) from new_rows)", where(GOOD)), "incremental_predicates"),
    (configured("incremental_predicates=[other_package.recent()]", where(GOOD)), "in its settings"),
    (configured("unique_key=other_package.key()", where(GOOD)), "in its settings"),
    (configured("post_hook=other_package.clean(this)", where(GOOD)), "in its settings"),
    (configured("merge_update_columns=['kind']", where(GOOD)), "merge_update_columns"),
    (configured("unique_key=none", "select *, current_date as taken_on from EVENTS"), "only appends"),
    (where(GOOD, columns="uuid_string() as id, loaded_at"), "differ on each run"),
    (where(GOOD, columns="*, datediff(day, event_at, current_date) as age"), "goes stale"),
    (where(f"{GOOD} and 1 = 0"), "differs from a full one"),
    (where(GOOD, "EVENTS, lateral flatten(items)"), "does to its rows"),
    (f"select * from EVENTS where is_deleted {when('and ' + GOOD)}", "no longer meets"),
    ("select id, count(*) as n from EVENTS group by 1 having count(*) > 1", "not one that"),
    ("select * from (select id, count(*) as n from EVENTS group by 1) c where n > 1", "no longer meets"),
    ("select * from EVENTS qualify row_number() over (partition by parent order by n) = 1", "a former one"),
    (where("event_at > (select max(event_at) from {{ this }}) or not exists (select 1 from {{ this }} t where t.id = e.id)", "EVENTS e"), "not one that"),
    (f"select e.* from EVENTS e {when('left join {{ this }} t using (id) where t.id is null or e.event_at > current_date - 3')}", "not one that"),
    (f"select e.* from EVENTS e left join ORDERS o on e.id = o.id {when('and o.day > current_date - 3')}", "sees no filter"),
    ("{% set m = newest('loaded_at') %}" + where("loaded_at >= '{{ m or \"1900-01-01\" }}'"), "result of a query"),
    (where("loaded_at > '{{ newest(\"loaded_at\") - modules.datetime.timedelta(hours=3) }}'"), "known to be safe"),
]  # fmt: skip
CASES = {
    f"{verdict}_{number}": (verdict, *case)
    for verdict, cases in (("safe", SAFE), ("minor", MINOR), ("unsafe", UNSAFE), ("unknown", UNKNOWN))
    for number, case in enumerate(cases)
}


def write_project(directory, models, adapter="snowflake", project=None, files=None):
    output = {"type": adapter, "password": "{{ env_var('NOT_SET') }}"}
    texts = {
        "dbt_project.yml": yaml.safe_dump({"name": "shop", "profile": "shop", **(project or {})}),
        "profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": output}}} if adapter else {}),
        "models/sources.yml": SOURCES,
        "macros/filters.sql": MACROS,
        **{f"models/{name}.sql": sql for name, sql in models.items()},
        **(files or {}),
    }
    for name, text in texts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        for table in ("events", "orders", "undeclared"):
            text = text.replace(table.upper(), "{{ source('raw', '" + table + "') }}")
        (directory / name).write_text(text)
    return directory


def verdicts(directory):
    return {audit.name: audit.verdict for audit in audit_project(directory).models}


def command(directory, *flags):
    return CliRunner().invoke(app, ["audit-incrementals", "--project", str(directory), *flags])


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    models = {name: CONFIG + sql for name, (_, sql, _) in CASES.items()}
    project = write_project(tmp_path_factory.mktemp("audit"), {**models, **UPSTREAM})
    return {audit.name: audit.document() for audit in audit_project(project).models}


@pytest.mark.parametrize("name", CASES)
def test_a_filter_gets_its_verdict_with_the_reason_the_file_and_a_fix(audits, name):
    verdict, sql, words = CASES[name]
    audit = audits[name]
    assert audit["minor"] == (verdict == "minor")
    if audit["minor"]:
        assert (audit["verdict"], words in audit["findings"][-1]["reason"]) == ("safe", True)
        return
    assert (audit["verdict"], words in audit["reason"]) == (verdict, True), f"{sql}\n{audit['reason']}"
    assert audit["file"] == f"models/{name}.sql"
    assert (audit["fix"] is None) == (verdict == "safe")


@pytest.mark.parametrize("named_in_profile", [True, False])
@pytest.mark.parametrize(
    ("adapter", "condition"),
    [
        ("postgres", "COLUMN >= (select coalesce(max(COLUMN), '-infinity') from {{ this }}) - '1 hour'::interval"),
        ("postgres", "COLUMN >= now() - interval '3 days'"),
        ("bigquery", "COLUMN >= timestamp_sub((select ifnull(max(`COLUMN`), timestamp('1970-01-01')) from {{ this }}), interval 1 hour)"),
        ("bigquery", "date(COLUMN) >= date_sub(current_date(), interval 3 day)"),
        ("redshift", "COLUMN >= dateadd(day, -3, getdate())"),
        ("databricks", "COLUMN >= current_timestamp() - interval 3 days"),
        ("sqlserver", "COLUMN >= (select dateadd(hour, -1, coalesce(max(COLUMN), '1900-01-01')) from {{ this }})"),
        ("duckdb", "COLUMN >= today() - interval 3 day"),
    ],
)  # fmt: skip
def test_each_dialect_is_read(tmp_path, adapter, condition, named_in_profile):
    models = {column: CONFIG + where(condition.replace("COLUMN", column)) for column in ("loaded_at", "event_at")}
    write_project(tmp_path, models, adapter if named_in_profile else None)
    assert verdicts(tmp_path) == {"loaded_at": "safe", "event_at": "unsafe"}


def test_a_model_is_incremental_wherever_that_is_configured(tmp_path):
    faulty = where("{{ _since('event_at') }}")
    models = {
        "marts/by_folder": faulty,
        "marts/overridden": configured("materialized='table'", faulty),
        "marts/disabled": configured("enabled=false", faulty),
        "by_yaml": faulty,
        "versioned_v2": faulty,
        "by_dictionary": configured("{'materialized': 'incremental'}", faulty),
        "by_target": configured("materialized='incremental' if target.name == 'prod' else 'view'", faulty),
        "by_variable": configured("materialized=var('how')", faulty),
        "a_view": faulty,
        "a_broken_view": "{% if %}",
    }
    incremental = {"config": {"materialized": "incremental"}}
    described = [{"name": "by_yaml", **incremental}, {"name": "versioned", "versions": [{"v": 2, **incremental}]}]
    files = {
        "models/models.yml": yaml.safe_dump({"models": described}),
        "models/in_python.py": "def model(dbt, session):\n    dbt.config(materialized='incremental')",
    }
    project = {"models": {"shop": {"marts": {"+materialized": "incremental"}}}, "vars": {"how": "incremental"}}
    unsafe = ("by_folder", "by_yaml", "versioned_v2", "by_dictionary", "by_target", "by_variable")
    expected = {**dict.fromkeys(unsafe, "unsafe"), "in_python": "unknown"}
    assert verdicts(write_project(tmp_path, models, project=project, files=files)) == expected
    assert [model.name for model in audit_project(tmp_path).skipped] == ["a_view", "disabled", "overridden"]


@pytest.mark.parametrize(("adapter", "judged", "skipped"), [(None, ["m"], []), ("postgres", ["m"], []), ("databricks", [], ["m"])])  # fmt: skip
def test_a_model_that_is_incremental_on_some_warehouses_is_judged_or_counted(tmp_path, adapter, judged, skipped):
    settings = "materialized='table' if target.type in ('databricks') else 'incremental'"
    write_project(tmp_path, {"m": configured(settings, where("{{ _since('event_at') }}"))}, adapter)
    report = json.loads(command(tmp_path, "--json").stdout)
    assert [model["name"] for model in report["models"] if model["verdict"] == "unsafe"] == judged
    assert [model["name"] for model in report["skipped"]] == skipped


def test_trino_appends_unless_it_is_told_to_merge(tmp_path):
    models = {"plain": CONFIG + where(GOOD), "merged": CONFIG + configured("incremental_strategy='merge'", where(GOOD))}
    assert verdicts(write_project(tmp_path, models, "trino")) == {"plain": "unsafe", "merged": "safe"}


def test_a_package_s_macros_are_followed_and_its_models_are_counted(tmp_path):
    files = {
        "dbt_packages/tools/dbt_project.yml": "name: tools",
        "dbt_packages/tools/macros/a.sql": "{% macro lately(c) %}{{ c }} > current_date - 3{% endmacro %}",
        "dbt_packages/tools/models/theirs.sql": CONFIG + "select 1",
    }
    write_project(tmp_path, {"ours": CONFIG + where("{{ tools.lately('event_at') }}")}, files=files)
    assert verdicts(tmp_path) == {"ours": "unsafe"}
    assert "theirs: It belongs to the package tools." in command(tmp_path).stdout
    assert command(tmp_path).stdout.endswith("1 unsafe, 0 unknown. 1 skipped.\n")


def test_models_that_refer_to_each_other_are_unknown(tmp_path):
    models = {"a": CONFIG + where(GOOD, "{{ ref('b') }}"), "b": "select * from {{ ref('a') }}"}
    assert verdicts(write_project(tmp_path, models)) == {"a": "unknown"}


@pytest.mark.parametrize(
    ("condition", "flags", "exit_code"),
    [(GOOD, ["--strict"], 0), (f"loaded_at > {MARK}", [], 20), ("odd(id)", [], 0), ("odd(id)", ["--strict"], 1)],
)
def test_the_command_exits_by_the_worst_verdict(tmp_path, condition, flags, exit_code):
    write_project(tmp_path, {"m": CONFIG + where(condition)})
    as_text, as_json = command(tmp_path, *flags), command(tmp_path, *flags, "--json")
    assert as_text.exit_code == as_json.exit_code == exit_code
    (model,) = json.loads(as_json.stdout)["models"]
    assert model["name"] == "m"
    assert model["reason"] in as_text.stdout


def test_a_fault_of_an_empty_first_build_is_minor_and_hides_no_doubt(tmp_path):
    bare = "COLUMN >= (select max(COLUMN) from {{ this }})"
    models = {name: CONFIG + where(bare.replace("COLUMN", name)) for name in ("loaded_at", "event_at", "inserted_at")}
    report = json.loads(command(write_project(tmp_path, models), "--json").stdout)
    assert {m["name"]: (m["minor"], [finding["code"] for finding in m["findings"]]) for m in report["models"]} == {
        "loaded_at": (True, ["SAFE_SHAPE", "EMPTY_FIRST_BUILD"]),
        "inserted_at": (False, ["LOAD_TIME_UNDECLARED", "EMPTY_FIRST_BUILD"]),
        "event_at": (False, ["NOT_LOAD_TIME", "EMPTY_FIRST_BUILD"]),
    }
    assert "1 safe, 1 unsafe, 1 unknown. 3 minor remarks." in command(tmp_path).stdout
    (tmp_path / "models" / "event_at.sql").unlink()
    assert (command(tmp_path).exit_code, command(tmp_path, "--strict").exit_code) == (0, 1)


def test_variables_are_taken_from_the_command_line(tmp_path):
    days = "{% set days = range(var('days')) | list %}"
    window = where("event_at::date in ({% for day in days %}current_date - {{ day }}, {% endfor %} current_date)")
    write_project(tmp_path, {"m": days + CONFIG + window, "off": days + configured("materialized='incremental', enabled=false", window)})  # fmt: skip
    assert verdicts(tmp_path) == {"m": "unknown"}
    assert "off: It is disabled." in command(tmp_path).stdout
    assert command(tmp_path, "--vars", "{days: 3}").exit_code == 20
    for flags in (["--vars", "days"], ["--vars", "{days"], ["--select", "m"], ["--where", "true"]):
        assert flags[0] in str(command(tmp_path, *flags).exception)


def accepting(**reasons):
    return {"audit_incrementals": {"accept": reasons}}


def test_only_the_accepted_findings_stop_failing_the_command(tmp_path):
    project = {"models": {"+meta": accepting(NOT_LOAD_TIME="Never late.")}}
    write_project(tmp_path, {"m": CONFIG + where(f"event_at >= {mark_of('event_at')}")}, project=project)
    done = command(tmp_path, "--strict")
    assert (done.exit_code, "Accepted: Never late." in done.stdout, verdicts(tmp_path)) == (0, True, {"m": "unsafe"})

    faulty = CONFIG + where(f"event_at >= {mark_of('event_at')} and not is_deleted")
    assert command(write_project(tmp_path, {"m": faulty}, project=project)).exit_code == 20
    both = accepting(NOT_LOAD_TIME="Never late.", DELETED_ROWS_KEPT="Never deleted.")
    assert command(write_project(tmp_path, {"m": configured(f"meta={both}", faulty)})).exit_code == 0
    for entry in ({"meta": both}, {"config": {"meta": both}}):
        files = {"models/m.yml": yaml.safe_dump({"models": [{"name": "m", **entry}]})}
        write_project(tmp_path, {"m": configured("meta={'owner': 'data'}", faulty)}, files=files)
        assert command(tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("meta", "complaint"),
    [
        (accepting(NOT_LOAD_TIME=" "), "give a reason"),
        (accepting(NOT_LOAD_TIME=True), "give a reason"),
        (accepting(NOT_LOADTIME="Never late."), "is none of NOT_LOAD_TIME"),
        ({"audit_incrementals": {"accept": "Never late."}}, "must read"),
    ],
)
def test_an_acceptance_needs_a_finding_and_a_reason(tmp_path, meta, complaint):
    with pytest.raises(UsageError, match=f"models/m.sql: .*{complaint}"):
        audit_project(write_project(tmp_path, {"m": CONFIG + configured(f"meta={meta}", where(GOOD))}))


def test_progress_goes_to_stderr(tmp_path):
    done = command(write_project(tmp_path, {f"m{number}": "select 1" for number in range(150)}), "--json")
    assert "Read 100 of 150 models" in done.stderr
    assert json.loads(done.stdout) == {"models": [], "skipped": []}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "Cannot read"),
        ("{", "not valid JSON"),
        ("[]", "not a dbt manifest"),
        ('{"metadata": {"project_name": "other"}}', "of the project `other`"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, text, complaint):
    write_project(tmp_path, {}, files={"manifest.json": text} if text else {})
    with pytest.raises(UsageError, match=complaint):
        audit_project(tmp_path, manifest=tmp_path / "manifest.json")


def test_a_wrong_dialect_or_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not a dbt project"):
        audit_project(tmp_path)
    with pytest.raises(UsageError, match="Did you mean `snowflake`"):
        audit_project(write_project(tmp_path, {}), "snowflak")
