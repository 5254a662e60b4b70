"""Tells each incident to the owner who must act, by comparing the ledger with what has been told."""

from partition_gate_dagster.alerts.faults import record_fault
from partition_gate_dagster.alerts.sending import send_alerts

__all__ = ["record_fault", "send_alerts"]
