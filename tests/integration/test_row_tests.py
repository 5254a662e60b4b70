"""A user's own dbt tests on the source block the batches whose rows fail them, and no others."""

import pytest

from tests.support.lab import BATCH, feed_table, reasons

SOURCE = "{{ source('landing', 'source_events') }}"
SINGULAR = {
    "negative": f"-- a comment\nselect source_events.amount from {SOURCE} where amount < 0 -- and another",
    # It passes on all batches together, and fails on one alone.
    "nothing_large": f"select 1 from {SOURCE} as events having max(events.amount) < 15",
    "shadowing": f"with source_events as (select * from {SOURCE} where amount = 10)\n"
    f"select * from {SOURCE} where amount = 13",
    "indirect": "{% set events = source('landing', 'source_events') %} select * from {{ events }} where amount = 14",
    "round": f"{{{{ config(severity='warn') }}}} select * from {SOURCE} where amount = 100",
}
MACROS = """
{% test aliased(model, column_name) %}
    {% set columns = adapter.get_columns_in_relation(model) | map(attribute='name') if execute else [] %}
    select events.* from {{ model }} as events where events.{{ column_name }} = 16 or {{ column_name not in columns }}
{% endtest %}

{% test unseen(model, column_name) %}
    select * from {{ model }} new join {{ source('landing', 'source_events') }} old using (amount)
    where amount = 18 and old.business_date < new.business_date
{% endtest %}
"""
GENERIC = [
    "aliased",
    "unseen",
    {"not_null": {"config": {"where": "tenant_id <> 'tenant_b' -- they send none", "store_failures": True}}},
    {"accepted_values": {"arguments": {"values": [10, 20, -1, 13, 14, 16, 18, 100]}, "config": {"error_if": ">1"}}},
]
FIRST_ROW = "record_id like '%%/tenant_a/1'"
# batch: (the amount, the rows that get it, the test that fails, the test that warns)
SCENARIOS = {
    "clean": (10, FIRST_ROW, None, None),
    "null": ("null", FIRST_ROW, "not_null", None),
    "null where allowed": ("null", "tenant_id = 'tenant_b'", None, None),
    "one odd": (11, FIRST_ROW, None, "accepted_values"),
    "another odd": (11, FIRST_ROW, None, "accepted_values"),
    "two odd": ("amount + 1", "tenant_id = 'tenant_a'", "accepted_values", None),
    "o'neil {{ 1 }} 100%s \\": (-1, FIRST_ROW, "negative", None),
    "small": (10, "true", "nothing_large", None),
    "thirteen": (13, FIRST_ROW, "shadowing", None),
    "fourteen": (14, FIRST_ROW, "indirect", None),
    "sixteen": (16, FIRST_ROW, "aliased", None),
    "eighteen": (18, FIRST_ROW, None, None),
    "eighteen again": (18, FIRST_ROW, "unseen", None),
    "hundred": (100, FIRST_ROW, None, "round"),
}


def with_tests(*tests, column="amount"):
    return feed_table(table={"columns": [{"name": column, "data_tests": list(tests)}]})


@pytest.fixture(scope="module")
def judged(open_lab):
    with open_lab() as lab:
        for name, code in SINGULAR.items():
            lab.write(f"tests/{name}.sql", code)
        lab.write("macros/own_tests.sql", MACROS)
        lab.declare(with_tests(*GENERIC))
        for day, (batch, (amount, rows, *_)) in enumerate(SCENARIOS.items(), 10):
            lab.deliver(batch, day=f"2026-01-{day}")
            lab.sql(f"update source_events set amount = {amount} where batch_id = %s and {rows}", batch)
        together = lab.judge()
        alone = {batch: lab.run(batch) for batch in ("clean", "thirteen")}
        return together, alone, lab.column("select nspname from pg_namespace where nspname like '%audit%'")


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_batch_answers_for_its_own_rows(judged, name):
    batch, (*_, fails, warns) = judged[0][name], SCENARIOS[name]
    assert batch["final_decision"] == ("RECOVER" if fails else "PUBLISH")
    assert reasons(batch) == ({(None, "ROW_TEST_FAILED")} if fails else set())
    assert [fails in finding["detail"] for finding in batch["findings"]] == [True] * bool(fails)
    assert [warns in warning for warning in batch["warnings"]] == [True] * bool(warns)


def test_a_batch_judged_alone_gets_the_same_decision(judged):
    together, alone, _ = judged
    assert [batch["final_decision"] for batch in alone.values()] == [together[b]["final_decision"] for b in alone]


def test_failing_rows_are_stored_nowhere(judged):
    assert judged[2] == []


def test_a_test_that_errors_on_one_batch_makes_only_that_one_unknown(lab):
    lab.write("tests/ratio.sql", f"select * from {SOURCE} where 1 / amount > 1")
    lab.deliver()
    lab.deliver("zero", day="2026-01-01")
    lab.sql("update source_events set amount = 0 where batch_id = 'zero'")
    batches = lab.judge()
    assert (batches[BATCH]["final_decision"], batches["zero"]["final_decision"]) == ("PUBLISH", "UNKNOWN")
    assert batches["zero"]["rows_verdict"] == "unknown"
    assert "division by zero" in batches["zero"]["problems"][0]


def test_a_test_that_queries_while_it_compiles_is_answered_for_the_batch(lab):
    lab.write(
        "macros/asking.sql",
        "{% test asking(model, column_name) %}"
        " select 1 where {{ run_query('select count(*) from ' ~ model)[0][0] if execute }} > 6 {% endtest %}",
    )
    lab.declare(with_tests("asking"))
    lab.deliver()
    lab.deliver("other", day="2026-01-01")
    assert lab.run()["final_decision"] == "PUBLISH"


def test_tests_that_are_not_about_the_landed_rows_do_not_block(lab):
    lab.write(
        "tests/all_out.sql",
        f"select record_id from {SOURCE} except select record_id from {{{{ ref('published_batch') }}}}",
    )
    lab.write("models/orphans.sql", "select 'nobody' as record_id")
    lab.write(
        "models/orphans.yml",
        "models: [{name: orphans, columns: [{name: record_id, data_tests: [{relationships: "
        """{arguments: {to: "source('landing', 'source_events')", field: record_id}}}]}]}]""",
    )
    lab.deliver()
    assert lab.run()["final_decision"] == "PUBLISH"


OWN_SOURCE = "{{% macro source(name, table) %}}{{{{ return(builtins.source(name, table){}) }}}}{{% endmacro %}}"


def test_a_project_with_its_own_source_macro_is_still_tested_batch_by_batch_or_not_passed(lab):
    lab.write("macros/source.sql", OWN_SOURCE.format(".include(database=false)"))
    lab.write("macros/own_tests.sql", MACROS)
    lab.write("tests/nothing_large.sql", SINGULAR["nothing_large"])
    lab.declare(with_tests("unseen"))
    for day, name in enumerate(("eighteen", "eighteen again", "small"), 10):
        amount, rows, *_ = SCENARIOS[name]
        lab.deliver(name, day=f"2026-01-{day}")
        lab.sql(f"update source_events set amount = {amount} where batch_id = %s and {rows}", name)
    decisions = {name: batch["final_decision"] for name, batch in lab.judge().items()}
    assert decisions == {"eighteen": "PUBLISH", "eighteen again": "RECOVER", "small": "RECOVER"}

    lab.write("macros/source.sql", OWN_SOURCE.format(".quote(identifier=false)"))
    batch = lab.run("small")
    assert batch["final_decision"] == "UNKNOWN"
    assert ["own `source()` gives" in problem for problem in batch["problems"]] == [True, True]


def test_a_test_that_escapes_its_batch_or_the_snapshot_gives_unknown(lab):
    escapes = {
        "respelt": (
            "{% set it = source('landing', 'source_events') %} select from {{ it.schema }}.{{ it.name }} where false",
            "spells its name another way",
        ),
        "commits": (
            f"{{% do run_query('commit; begin') %}} select from {SOURCE} where false",
            "left the run's snapshot",
        ),
        "asking": (None, "own `get_where_subquery`"),
    }
    for name, (code, _) in escapes.items():
        if code:
            lab.write(f"tests/{name}.sql", code)
    lab.write("tests/whole.sql", f"-- depends_on: {SOURCE}\nselect from landing.source_events where false")
    lab.write(
        "macros/asking.sql",
        "{% test asking(model, column_name) %}{% do run_query('select 1') %} select from {{ model }} where false"
        "{% endtest %}{% macro get_where_subquery(relation) %}{{ return(relation) }}{% endmacro %}",
    )
    lab.declare(with_tests("asking", "not_null"))
    lab.deliver()
    batch = lab.run()
    assert (batch["final_decision"], len(batch["problems"])) == ("UNKNOWN", len(escapes))
    for name, (_, said) in escapes.items():
        assert any(name in problem and said in problem for problem in batch["problems"]), name


def test_tests_across_a_delivery_read_the_same_batch_of_each_table(lab):
    items = "{{ source('landing', 'items') }}"
    lab.write("tests/has_order.sql", f"select * from {items} left join {SOURCE} o using (record_id) where o is null")
    lab.write(
        "tests/is_out.sql",
        f"select record_id from {items} except select record_id from {{{{ ref('published_batch') }}}}",
    )
    lab.deliver()
    lab.deliver("second", day="2026-01-01")
    lab.deliver("orphan", day="2026-01-02")
    lab.add_items(delivery="sales")
    lab.sql("update items set record_id = 'x' || record_id where batch_id = 'orphan'")
    batches = lab.cli("run", "--all", "--json").json["batches"]
    assert {(batch["batch_id"], batch["final_decision"]) for batch in batches} == {
        (BATCH, "PUBLISH"),
        ("second", "PUBLISH"),
        ("orphan", "RECOVER"),
    }


def test_the_tests_of_elementary_that_need_its_baselines_are_left_out_and_named(lab):
    lab.write("dbt_packages/elementary/dbt_project.yml", "name: elementary\nconfig-version: 2")
    lab.write(
        "dbt_packages/elementary/macros/tests.sql",
        "".join(
            f"{{% test {name}(model) %}} select * from {{{{ model }}}} {{% endtest %}}"
            for name in ("schema_changes", "not_null_with_context")
        ),
    )
    lab.declare(feed_table(table={"data_tests": ["elementary.schema_changes", "elementary.not_null_with_context"]}))
    lab.deliver()
    report = lab.cli("run", "--json").json
    [notice], [finding] = report["notices"], report["batches"][0]["findings"]
    assert ("schema_changes" in notice, "with_context" in notice, "with_context" in finding["detail"]) == (
        True,
        False,
        True,
    )
