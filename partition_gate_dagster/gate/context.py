"""What the gate runs of one command share, for one feed."""

from dataclasses import dataclass, field
from datetime import datetime

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.session import Session
from partition_gate_dagster.warehouses.interface import FeedTables


@dataclass(frozen=True)
class Context:
    session: Session
    tables: FeedTables
    request: Request
    gate_sql_revision: str
    # What makes every decision UNKNOWN before anything is measured.
    obstacles: list[str]
    # Row security may hide whole batches, so finding none to judge proves nothing.
    partly_blind: bool
    # Each batch's newest load time, where selection has read them.
    newest_loads: dict[str, datetime | None] = field(default_factory=dict)
