"""A tenant's report shows nothing of another tenant, wherever its name and counts were written."""

import json
import re
from datetime import date

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.reporting.partitions import Mark

OTHER, ITS_COUNT = "zenith", 1237
BOTH = {"acme": 2, OTHER: ITS_COUNT}
PLANTED = f"{OTHER} sent {ITS_COUNT}"
SIGNED = ("--by", PLANTED, "--reason", PLANTED)


def report(lab, tmp_path, *arguments):
    done = lab.cli("report", "--output", tmp_path / "report.html", *arguments)
    assert done.exit_code == 0, done.stderr
    return (tmp_path / "report.html").read_text()


def cells_of(html):
    return json.loads(re.search('id="cells" type="application/json">(.*?)</script>', html)[1])


def test_no_field_in_any_state_shows_another_tenant(lab, tmp_path):
    def batch(day):
        return {"batch": f"{PLANTED} {day}", "day": date(2026, 9, day).isoformat(), "revision": PLANTED}

    def on(day):
        return "--batch", batch(day)["batch"]

    owners = dict.fromkeys(["producer", "consumer", "operator", "platform"], PLANTED)
    lab.declare(owners=owners, evidence=PLANTED, overlap="replace")
    lab.land(**batch(1), tenants=BOTH)
    lab.sql("delete from delivery_completion")
    assert lab.cli("adopt", "--to", "2026-09-01", *SIGNED).exit_code == 0
    for day, missing in {2: [], 3: [], 4: ["acme"], 5: ["acme"], 6: [OTHER], 7: [], 8: []}.items():
        lab.deliver(**batch(day), tenants=BOTH, but=missing, due_in="-1 hour")
    lab.sql("update expected_partitions set manifest_owner = %s", PLANTED)
    # Rows with no tenant, and a stale batch, are findings that no tenant owns.
    lab.sql(
        "insert into source_events select 'x' || n, null, day, %s, 1, now()"
        " from generate_series(1, %s) as n, unnest(array[null, date '2026-09-06']) as day",
        *(batch(6)["batch"], ITS_COUNT),
    )
    lab.sql("update source_events set loaded_at = now() - interval '9 hours' where business_date = '2026-09-07'")
    lab.cli("authorize", *on(2), *SIGNED)
    lab.cli("waive", *on(4), "--tenant", "acme", *SIGNED, "--expires", "1h")
    lab.cli("run")
    lab.cli("withdraw", *on(3), "--tenant", "acme", *SIGNED)
    lab.deliver(**batch(8) | {"batch": f"{PLANTED} again"}, tenants=BOTH)
    lab.cli("run")
    lab.deliver(**batch(9), tenants=BOTH, but=["acme"])
    lab.run_with(Request(batch_ids=(batch(9)["batch"],), automatic=True))
    lab.deliver(**batch(10), tenants=BOTH)
    lab.write(f"{PLANTED} file", "a file where the evidence folder should be")
    lab.declare(owners=owners, evidence=f"{PLANTED} file", overlap="replace")
    assert lab.cli("run", *on(10)).exit_code == 1
    lab.declare(key=[f"{OTHER}_{ITS_COUNT}"])
    assert lab.cli("run").exit_code == 2

    own = report(lab, tmp_path, "--tenant", "acme")
    [[_, cells]] = cells_of(own)["tenants"]
    assert {cell[1] for cell in cells} == set(Mark)
    shown = ("MISSING_DELIVERY", "STALE", "WITHDRAWN", "withdrawal", "Not judged since", "adopted, not verified")
    assert [words for words in shown if words not in own] == []
    secrets = rf"{OTHER}|\b1,?237\b|\(no tenant\)"
    assert re.findall(secrets, own, re.IGNORECASE) == []
    assert {OTHER, "1,237", "(no tenant)"} <= set(re.findall(secrets, report(lab, tmp_path)))


def test_an_erased_tenants_report_says_so_and_its_waivers_are_not_open(lab, tmp_path):
    lab.deliver(tenants={"acme": 2, OTHER: 2}, but=["acme"])
    lab.cli("waive", "--batch", "2026-09-23", *SIGNED, "--expires", "1h")
    lab.cli("run")
    assert len(lab.cli("status", "--json").json["feeds"][0]["waivers"]) == 1
    lab.cli("erase", "--tenant", "acme", *SIGNED)

    own = report(lab, tmp_path, "--tenant", "acme")
    assert "Tenant acme was erased at" in own
    assert [words for words in (PLANTED, "Open waivers", "partitions published") if words in own] == []
    assert lab.cli("status", "--json").json["feeds"][0]["waivers"] == []
    assert "<dt>open waivers</dt><dd>0</dd>" in report(lab, tmp_path)
