"""Partition Gate: publish a batch only when it conforms to its producer's manifest."""

from importlib import import_module
from typing import TYPE_CHECKING

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.version import __version__

if TYPE_CHECKING:
    from partition_gate_dagster.manifests.completions import record_completion
    from partition_gate_dagster.orchestration.component import PartitionGateComponent
    from partition_gate_dagster.orchestration.public import (
        after_publication,
        build_definitions,
        feed_partitions,
        partitioned_dbt_assets,
    )
    from partition_gate_dagster.orchestration.rebuild_checks import rebuild_checks

__all__ = [
    "GateError",
    "PartitionGateComponent",
    "__version__",
    "after_publication",
    "build_definitions",
    "feed_partitions",
    "partitioned_dbt_assets",
    "rebuild_checks",
    "record_completion",
]

# Each is imported when it is first asked for, so that the command line starts without Dagster.
_MODULES = {
    "PartitionGateComponent": "orchestration.component",
    "after_publication": "orchestration.public",
    "build_definitions": "orchestration.public",
    "feed_partitions": "orchestration.public",
    "partitioned_dbt_assets": "orchestration.public",
    "rebuild_checks": "orchestration.rebuild_checks",
    "record_completion": "manifests.completions",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    # `dg` finds components by listing a module.
    return __all__
