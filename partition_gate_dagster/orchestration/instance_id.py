"""An id for a Dagster instance. It changes when the instance's storage is wiped."""

from uuid import uuid4

import dagster as dg

# Dynamic partitions are the one store that every kind of Dagster storage opens to user code.
_NAME = "partition_gate_instance"


def instance_id(instance: dg.DagsterInstance) -> str:
    if not (known := instance.get_dynamic_partitions(_NAME)):
        instance.add_dynamic_partitions(_NAME, [uuid4().hex])
        # If two processes each add an id, both use the first.
        known = instance.get_dynamic_partitions(_NAME)
    return known[0]
