"""Which of a model's columns tells when its row was loaded."""

import re
from collections.abc import Iterator
from typing import Any

from partition_gate_dagster.incremental_audit.load_times import LOADERS_OWN
from partition_gate_dagster.incremental_audit.project_files import declared_load_time
from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.lineage import ancestors

_OUR_MACROS_ARGUMENT = re.compile(r"""\b(model_)?loaded_at\s*=\s*['"](\w+)['"]""")


def load_time_names(graph: DbtGraph, model: Any) -> Iterator[str]:
    """Give the names that it may have, in lower case, the likeliest first."""
    if "newly_loaded" in model.raw_code:
        yield from (name.lower() for _, name in sorted(_OUR_MACROS_ARGUMENT.findall(model.raw_code), reverse=True))
    yield "_publication_id"
    for source in (graph.sources[name] for name in sorted(ancestors(graph, model.unique_id) & graph.sources.keys())):
        meta = {**source.source_meta, **source.meta, **source.config.meta}
        yield declared_load_time(meta, source.loaded_at_field)
    yield from LOADERS_OWN
