"""Loaders for the lab's feed."""

from tests.support.lab import Lab

calls = []


def load(gaps):
    calls.append(sorted((gap.batch_id, gap.tenant_id) for gap in gaps))
    print("a loader's chatter")
    lab = Lab(None)
    for gap in gaps:
        lab.sql("delete from source_events where batch_id = %s and tenant_id = %s", gap.batch_id, gap.tenant_id)
        lab.land(gap.batch_id, {gap.tenant_id: gap.expected_row_count}, gap.business_date)


def append(gaps):
    for gap in gaps:
        Lab(None).land(gap.batch_id, {gap.tenant_id: gap.expected_row_count}, gap.business_date)


def fail(gaps):
    secrets = "passwd=hunter2 aws_secret_access_key='hunter2' Bearer hunter2 http://127.0.0.1/?sig=hunter2"
    raise ConnectionError(f"sftp://vendor:hunter2@127.0.0.1/drop is down ({secrets})")
