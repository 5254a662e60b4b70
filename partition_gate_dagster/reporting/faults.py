"""How a fault is put into words, in the terminal, the report and the alerts alike."""

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.faults import Fault
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.advice import Step, who_must_act

FAULT_OWNER = "platform"
AFTER_A_FAULT = Step("Remove the cause, then:", ["run"])


def headline(fault: Fault) -> str:
    return f"Not judged since {fault.since:%Y-%m-%d %H:%M} UTC. What is shown of this feed may be out of date."


def who_must_mend(feed: RecordedFeed) -> str:
    return who_must_act(Decision.UNKNOWN, (), feed.owners)
