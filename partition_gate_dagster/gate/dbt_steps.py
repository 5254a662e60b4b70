"""The dbt commands of one gate run, over one parsed graph. Their artifacts go into the bundle."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.project.dbt import Invocation
from partition_gate_dagster.project.dbt_nodes import disable_hooks, select_only
from partition_gate_dagster.project.project import Project


class DbtSteps:
    def __init__(self, project: Project, timezone: str, gate_run_id: str, bundle: Path) -> None:
        self._project, self._timezone, self._gate_run_id, self._bundle = project, timezone, gate_run_id, bundle
        self.graph = project.take_graph()
        # The id of the invocation that wrote each artifact.
        self.invocations: dict[str, str] = {}

    def invoke(self, command: list[str], nodes: Sequence[Any], artifact: str | None = None) -> Invocation:
        """Run a command on just these nodes. The project's hooks fire only with the run's first command."""
        done = self._project.dbt.invoke(
            [
                *command,
                *select_only(nodes),
                *("--vars", json.dumps({"partition_gate_run_id": self._gate_run_id})),
                *("--no-populate-cache", "--no-fail-fast", "--no-defer"),
                # Otherwise dbt writes the whole project's graph to disk on every command.
                "--no-write-json",
            ],
            target_path=self._bundle.parent / "target",
            graph=self.graph,
            timezone=self._timezone,
        )
        disable_hooks(self.graph)
        if artifact and done.result is not None:
            written = self._bundle / artifact
            done.result.write(str(written))
            self.invocations[artifact] = json.loads(written.read_bytes())["metadata"]["invocation_id"]
        return done

    def keep_compiled(self, node: Any) -> None:
        if getattr(node, "compiled_code", None):
            path = self._bundle / layout.compiled_sql(node.unique_id)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(node.compiled_code, encoding="utf-8")
