from datetime import date

import dagster as dg
from hypothesis import given
from hypothesis import strategies as st

from partition_gate_dagster.ledger.partition_status import Partition
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of, tenant_key


@given(st.text() | st.text("%|,[]. \n7Cé"))
def test_any_tenant_has_a_key_that_dagster_accepts_and_that_leads_back_to_it(tenant):
    partition = Partition(tenant, date(2026, 9, 22))
    assert partition_of(partition_key(partition)) == partition
    tenants = dg.StaticPartitionsDefinition([tenant_key(tenant)])
    both = dg.MultiPartitionsDefinition(
        {"tenant": tenants, "business_date": dg.StaticPartitionsDefinition(["2026-09-22"])}
    )
    assert both.get_partition_keys() == [partition_key(partition)]


def test_an_ordinary_name_is_its_own_key():
    assert [tenant_key(name) for name in ("tenant_c", "007", "Acme Inc. (EU)", "münchen/1")] == [
        "tenant_c",
        "007",
        "Acme Inc. (EU)",
        "münchen/1",
    ]
