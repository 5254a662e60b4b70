"""Row security hides nothing from the gate unnoticed, and the gate's views show a reader no more than the table."""

import pytest

from tests.support.lab import BATCH

HIDE_C = "alter table {0} enable row level security; create policy hide on {0} using (tenant_id <> 'tenant_c');"
INPUTS = ("source_events", "expected_partitions", "delivery_completion")


@pytest.fixture
def roles(lab):
    """`limited` may run the gate, and is no superuser; nor is `reader`."""
    lab.sql(
        "create role limited login password 'least'; create role reader; grant create on database lab to limited;"
        "grant usage on schema landing to limited, reader;"
        "grant select on all tables in schema landing to limited, reader"
    )
    yield
    lab.sql("drop owned by limited, reader cascade; drop role limited, reader")


def run_as_limited(lab):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGUSER", "limited")
        patch.setenv("PGPASSWORD", "least")
        return lab.judge()


def test_a_policy_that_may_hide_input_rows_gives_unknown_until_the_advice_is_followed(lab, roles):
    lab.deliver()
    lab.sql("".join(map(HIDE_C.format, INPUTS)))
    batch = run_as_limited(lab)[BATCH]
    assert (batch["final_decision"], len(batch["problems"]), lab.published()) == ("UNKNOWN", 3, [])
    for problem in batch["problems"]:
        lab.sql(problem.split("`")[1])
    assert run_as_limited(lab)[BATCH]["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()


THROUGH = {
    "a view": "create view {0} as table all_{0}; alter view {0} owner to reader;",
    "a function": "create function read_{0}() returns setof all_{0} language plpgsql"
    " as 'begin return query table landing.all_{0}; end'; create view {0} as select * from read_{0}();",
}


@pytest.mark.parametrize("way", THROUGH)
def test_nor_can_a_policy_hide_rows_from_behind(lab, roles, way):
    lab.deliver()
    for table in INPUTS:
        lab.sql(HIDE_C.format(table) + f"alter table {table} rename to all_{table};" + THROUGH[way].format(table))
        lab.sql(f"grant select on {table} to limited")
    assert (run_as_limited(lab)[BATCH]["final_decision"], lab.published()) == ("UNKNOWN", [])


def test_a_reader_needs_only_the_table_and_sees_only_what_it_shows_them(lab, roles):
    lab.sql("alter default privileges revoke execute on functions from public")
    try:
        lab.sql("alter table expected_partitions alter delivery_deadline type text")
        lab.deliver()
        lab.run()
    finally:
        lab.sql("alter default privileges grant execute on functions to public")
    lab.sql("grant usage on schema analytics to reader; grant select on published_batch to reader")
    lab.sql(HIDE_C.format("published_batch"))
    lab.run()
    # One value that cannot be read, in an older batch.
    lab.expect("older", day="2026-09-01")
    lab.sql("update expected_partitions set delivery_deadline = 'soon' where batch_id = 'older'")
    for view in ("published_batch_current", "published_batch_status"):
        seen = set(lab.column(f"set role reader; select tenant_id from {view}"))
        assert {"tenant_a", "tenant_b"} <= seen <= {"tenant_a", "tenant_b", "tenant_zero"}
