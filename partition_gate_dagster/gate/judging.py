"""Compares a run's census with the manifest, in the ledger, and records the findings.

The work passes through temporary tables, in this order:

    read_controls.sql, from the pin   gate_manifest, gate_completions
    find_withdrawn.sql, from the pin  gate_withdrawn
    join_inputs.sql                   gate_revision, gate_declared, gate_authorized, gate_landed, gate_held, gate_moves,
                                      and from those gate_partitions, with one row for each partition
    record_census.sql                 gate_batches and gate_census, which add ages and usual sizes, and gate_facts
    apply_rules.sql                   gate_standing, and then the findings on what is left in gate_census
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from partition_gate_dagster.evidence.records import BatchReport
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.moved_rows import moves_in_run
from partition_gate_dagster.gate.standing import Facts, standing_of
from partition_gate_dagster.gate.usual_volume import usual_volumes
from partition_gate_dagster.gate.withdrawn_rows import find_withdrawn
from partition_gate_dagster.project.roster import has_roster
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.keys import Move


@dataclass
class Judging:
    """What later steps need to know beside the census and the findings, which are in the ledger."""

    # The batches to which no rule was applied, because none of their partitions is to be judged.
    left_alone: list[str] = field(default_factory=list)
    # The adopted batches that follow their landing rows.
    followed: list[str] = field(default_factory=list)
    # Those, and the batches that hold settled rows which were adopted and never verified.
    adopted: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)


def judge(
    context: Context,
    gate_run_id: str,
    batch_ids: list[str],
    census: Callable[[], Sql],
    alarms: list[str],
    assumed: Sequence[BatchReport],
) -> Judging:
    """`assumed` are batches that an audit has passed, which it treats as published when it looks for overlaps."""
    db, tables, request = context.session.db, context.tables, context.request
    feed, inputs = tables.feed, tables.inputs
    values = {"feed": feed.name, "settings": feed.settings, "batch_ids": batch_ids, "gate_run_id": gate_run_id}
    # The census does not see `deleted` rows, which show that their batch has changed and has not been purged.
    loads = inputs.newest_loads(batch_ids) if feed.settings.deleted else context.newest_loads
    with inputs.reading():
        declared, completed = inputs.declared(batch_ids), inputs.completed(batch_ids)
        db.execute("gate/read_controls.sql", declared=declared, completed=completed)
    find_withdrawn(db, tables, batch_ids)
    moves = moves_in_run(db, tables, batch_ids, census)
    with db.snapshot([], feed.settings.timezone):
        db.execute("gate/join_inputs.sql", **values, census=census(), moves=[_as_row(move) for move in moves])
        facts = db.rows(
            "gate/record_census.sql",
            **values,
            warn_after=feed.warn_after,
            error_after=feed.error_after,
            newest_loads={batch_id: loads[batch_id] for batch_id in batch_ids if batch_id in loads},
            usual=list(usual_volumes(db, feed, batch_ids)),
            fact_names=Facts._fields,
        )
        [batches] = db.rows(
            "gate/apply_rules.sql",
            **values,
            request=request,
            fact_names=Facts._fields,
            standings=[row | {"standing": standing_of(Facts(**row), audit=request.audit_only)} for row in facts],
            has_roster=has_roster(context.session.project.graph, feed),
            alarms=alarms,
            assumed_run_ids={batch.gate_run_id for batch in assumed},
            assumed_batch_ids=[batch.batch_id for batch in assumed],
        )
    # `adopt` decides for itself what it takes, and never lowers a partition's rows.
    return Judging(batches["left_alone"], [] if request.adoption else batches["followed"], batches["adopted"], moves)


def _as_row(move: Move) -> dict[str, object]:
    entered = {f"to_{name}": value for name, value in move.landed._asdict().items()}
    return {**move.published._asdict(), **entered, "row_count": move.rows_that_left}
