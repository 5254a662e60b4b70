"""Each shape that the audit calls safe equals a full rebuild on real dbt, and some that it refuses do not."""

import yaml

from partition_gate_dagster.incremental_audit.audit import audit_project
from tests.support.lab import BATCH, DAY, feed_table

# `orders` is updated in place. `deliveries` gets a new row for each correction and each repeat.
RAW = """
create table orders (id int primary key, amount int, ordered_at date, is_deleted bool, loaded_at timestamptz);
create table deliveries (like orders);
create table kinds as select 1 as id, 'first' as kind"""
LOAD = """
with given (id, amount, ordered_at, is_deleted, age) as (values {rows}),
loaded as (select id, amount, ordered_at::date, is_deleted, %s - age::interval as loaded_at from given),
appended as (insert into deliveries table loaded)
insert into orders table loaded on conflict (id) do update
set (amount, is_deleted, loaded_at) = (excluded.amount, excluded.is_deleted, excluded.loaded_at)"""
FIRST = """(0, 1, '2025-12-01', false, '3 days'), (1, 10, '2025-12-05', false, '2 days'),
    (2, 20, '2025-12-20', false, '9 hours')"""
# A tie with the watermark, a late row, a correction that deletes, a repeat, and a row of another month.
THEN = """(3, 30, '2025-12-21', false, '9 hours'), (4, 40, '2025-12-01', false, '2 hours'),
    (1, 11, '2025-12-05', true, '1 hour'), (2, 20, '2025-12-20', false, '1 hour'), (5, 5, '2026-01-02', false, '0')"""

ORDERS, DELIVERIES = "{{ source('raw', 'orders') }}", "{{ source('raw', 'deliveries') }}"
PUBLISHED = "{{ ref('published_batch') }}"
MARK = "(select coalesce(max(loaded_at), '1900-01-01') from {{ this }})"
NEW = "({{ partition_gate.newly_loaded(source('raw', 'deliveries'), '%s', 'loaded_at') }}) as new"
BY_ID = "unique_key='id'"


def filtered(condition, table=ORDERS, columns="*", always="true"):
    return f"select {columns} from {table} where {always} {{% if is_incremental() %}} and {condition} {{% endif %}}"


SAFE = {
    "everything": (BY_ID, f"select o.*, kind from {ORDERS} as o left join landing.kinds using (id)"),
    "fixed_period": (BY_ID, f"select * from {ORDERS} where ordered_at between '2025-12-01' and '2025-12-31'"),
    "watermark": (BY_ID, filtered(f"loaded_at >= {MARK}")),
    "looking_back": (f"{BY_ID}, incremental_strategy='merge'", filtered(f"loaded_at > {MARK} - interval '1 hour'")),
    "fixed_window": (BY_ID, filtered("loaded_at >= now() - interval '1 day'")),
    "whole_keys": (BY_ID, f"select distinct on (id) * from {NEW % 'id'} order by id, loaded_at desc"),
    "whole_groups": (
        "unique_key='ordered_at'",
        f"select ordered_at, sum(amount), max(loaded_at) as loaded_at from {NEW % 'ordered_at'} group by 1",
    ),
    "publication": (
        "unique_key='record_id'",
        filtered("_publication_id > (select coalesce(max(_publication_id), 0) from {{ this }})", PUBLISHED),
    ),
    "changed_partitions": (
        """pre_hook="{{ partition_gate.delete_changed_partitions(ref('published_batch')) }}" """,
        "select _gate_tenant_id, _gate_business_date, _partition_version, sum(amount)"
        " from ({{ partition_gate.changed_partitions(ref('published_batch')) }}) as changed group by 1, 2, 3",
    ),
}  # fmt: skip
UNSAFE = {
    "event_time": (BY_ID, filtered("ordered_at >= (select max(ordered_at) from {{ this }})")),
    "strict": (BY_ID, filtered(f"loaded_at > {MARK}")),
    "no_key": ("unique_key=none", filtered(f"loaded_at >= {MARK}")),
    "soft_delete": (BY_ID, filtered(f"loaded_at >= {MARK}", always="not is_deleted")),
    "predicate": (
        f"{BY_ID}, incremental_strategy='merge', incremental_predicates=['DBT_INTERNAL_DEST.loaded_at > current_date']",
        filtered(f"loaded_at >= {MARK}"),
    ),
}
UNKNOWN = {
    "counting_new_rows": (BY_ID, filtered(f"loaded_at >= {MARK}", columns="*, count(*) over (partition by amount > 0)"))
}
MODELS = SAFE | UNSAFE | UNKNOWN
VERDICTS = dict.fromkeys(SAFE, "safe") | dict.fromkeys(UNSAFE, "unsafe") | dict.fromkeys(UNKNOWN, "unknown")


def declare_raw(lab):
    lab.sql(RAW)
    tables = [{"name": name, "config": {"loaded_at_field": "loaded_at"}} for name in ("orders", "deliveries")]
    tables.append({"name": "kinds"})
    lab.write("models/raw.yml", yaml.safe_dump({"sources": [{"name": "raw", "schema": "landing", "tables": tables}]}))


def write_models(lab, models):
    for name, (settings, sql) in models.items():
        lab.write(f"models/shapes/{name}.sql", f"{{{{ config(materialized='incremental', {settings}) }}}}\n{sql}")


def verdicts(lab, **options):
    return {model.name: model.verdict for model in audit_project(lab.directory, **options).models}


def test_exactly_the_safe_shapes_equal_a_full_rebuild_after_late_rows_corrections_and_repeats(lab):
    lab.declare(feed_table(revisions="latest", overlap="append"))
    declare_raw(lab)
    write_models(lab, MODELS)
    assert verdicts(lab) == VERDICTS
    (now,) = lab.column("select now()")

    def build(*flags):
        assert lab.dbt("run", "--select", "path:models/shapes", *flags).success
        return {name: lab.column(f"select model::text from {name} as model order by 1") for name in MODELS}

    lab.sql(LOAD.format(rows=FIRST), now)
    lab.deliver()
    assert lab.cli("run").exit_code == 0
    first = build()

    lab.sql(LOAD.format(rows=THEN), now)
    lab.sql("update kinds set kind = 'corrected'; update source_events set amount = 99 where record_id like '%%/1'")
    lab.deliver("late", {"tenant_a": 3}, DAY)
    assert lab.cli("run", "--batch", BATCH, "--batch", "late").exit_code == 0
    built, rebuilt = build(), build("--full-refresh")
    assert all(first[name] and first[name] != rebuilt[name] for name in MODELS)
    assert {name for name in MODELS if built[name] == rebuilt[name]} == SAFE.keys()


def test_dbt_s_manifest_and_catalog_settle_what_the_files_leave_open(lab):
    declare_raw(lab)
    # Only a warehouse can render this, and only a catalog can say whose column `amount` is.
    columns = "{{ adapter.get_columns_in_relation(source('raw', 'orders')) | map(attribute='name') | join(', ') }}"
    joined = ORDERS + " left join {{ source('raw', 'kinds') }} using (id)"
    models = {
        "rendered_by_dbt": (BY_ID, filtered(f"loaded_at >= {MARK}", columns=columns)),
        "by_catalog": (BY_ID, filtered("amount >= (select coalesce(max(amount), 0) from {{ this }})", joined)),
        "ours": SAFE["whole_keys"],
        "fixed_window": SAFE["fixed_window"],
        "hidden": (BY_ID, filtered("ordered_at >= current_date - 3")),
    }
    write_models(lab, models)
    from_files = {"rendered_by_dbt": "unknown", "by_catalog": "unknown", "ours": "safe", "fixed_window": "safe"}
    from_files["hidden"] = "unsafe"
    assert verdicts(lab) == from_files

    # A first build's SQL has no filter, which must not pass for a model that has none.
    manifest = lab.directory / "target" / "partition_gate" / "manifest.json"
    assert lab.dbt("run", "--select", "path:models/shapes", "--write-json").success
    assert verdicts(lab, manifest=manifest) == from_files

    assert lab.dbt("docs", "generate", "--write-json").success
    assert verdicts(lab, manifest=manifest) == from_files | {"rendered_by_dbt": "safe", "by_catalog": "unsafe"}
    manifest.with_name("catalog.json").unlink()
    assert verdicts(lab, manifest=manifest) == from_files | {"rendered_by_dbt": "safe"}

    write_models(lab, {"rendered_by_dbt": UNSAFE["strict"]})
    assert verdicts(lab, manifest=manifest)["rendered_by_dbt"] == "unsafe"
