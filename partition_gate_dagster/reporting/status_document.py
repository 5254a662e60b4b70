"""`status --json`: everything that the terminal shows of a feed, with nothing cut short."""

from dataclasses import asdict
from typing import Any

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.faults import Fault
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.advice import advise
from partition_gate_dagster.reporting.faults import AFTER_A_FAULT, FAULT_OWNER
from partition_gate_dagster.reporting.incidents import Incident, incidents, open_findings
from partition_gate_dagster.reporting.partitions import read_grid, read_partitions
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.take_backs import standing_take_backs


def status_document(db: Database, feed: RecordedFeed, scope: Scope) -> dict[str, Any]:
    [activity] = db.rows("reporting/activity.sql", feed=feed.name)
    partitions = read_partitions(db, feed.name, scope)
    waivers = db.rows("reporting/active_waivers.sql", feed=feed.name, scope=scope)
    take_backs = [asdict(one) for one in standing_take_backs(db, feed.name, scope)]
    for partition in partitions:
        del partition["mark"]
    return {
        "feed": feed.name,
        "published_relation": feed.published_relation,
        "fault": _fault(feed.fault) if feed.fault else None,
        "removed": feed.is_removed,
        **activity,
        "states": read_grid(db, feed.name, scope).states,
        "incidents": [_incident(incident, feed) for incident in incidents(db, feed, scope)],
        "findings": [vars(finding) for finding in open_findings(db, feed, scope)[0]],
        "waivers": waivers,
        "take_backs": take_backs,
        "partitions": partitions,
    }


def _fault(fault: Fault) -> dict[str, Any]:
    facts = {"error": fault.error, "since": fault.since}
    return facts | {"must_act": FAULT_OWNER, "next_steps": [AFTER_A_FAULT._asdict()]}


def _incident(incident: Incident, feed: RecordedFeed) -> dict[str, Any]:
    [advice] = advise([incident], feed)
    return asdict(incident) | {"must_act": incident.must_act, "next_steps": [step._asdict() for step in advice.steps]}
