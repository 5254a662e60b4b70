"""Whether a model's hooks can remove rows that its filter will not select again."""

import re
from typing import Any

from partition_gate_dagster.incremental_audit.project_files import ProjectFiles
from partition_gate_dagster.incremental_audit.verdicts import Judgement, unknown

_OUR_HOOK = re.compile(r"(partition_gate\s*\.\s*)?delete_changed_partitions")
_DELETES = re.compile(r"\b(delete|truncate)\b|delete_", re.IGNORECASE)
_JINJA = re.compile(r"\{[{%].*?[}%]\}", re.DOTALL)
_PACKAGE_CALL = re.compile(r"(?<![\w.])(\w+)\.\w+\s*\(")
_DBTS_OWN = {"this", "adapter", "api", "config", "dbt", "exceptions", "model", "run_started_at", "target"}


def hook_objection(
    files: ProjectFiles, config: dict[str, Any], *, reads_everything: bool, by_partition: bool
) -> Judgement | None:
    before, after = (" ".join(name for name in config if name.startswith(kind)) for kind in ("pre_hook", "post_hook"))
    if by_partition:
        before, hooked = _OUR_HOOK.subn("", before)
        if not hooked:
            return unknown("It lacks the pre-hook partition_gate.delete_changed_partitions.")
    # A model that reads all of its input puts back whatever was deleted before it ran.
    hooks = after if reads_everything else f"{before} {after}"
    if _DELETES.search(_with_macros(files, hooks)):
        return unknown("A hook deletes rows, which the model may never hold again.")
    packages = {name for jinja in _JINJA.findall(hooks) for name in _PACKAGE_CALL.findall(jinja)}
    if absent := sorted(packages - _DBTS_OWN - files.macros.keys()):
        return unknown(f"A hook calls the package `{absent[0]}`, which is not installed.", "Run `dbt deps` first.")
    return None


def _with_macros(files: ProjectFiles, code: str) -> str:
    """Add the text of every macro that `code` can reach, in each adapter's version."""
    texts, seen = [code], set[str]()
    for text in texts:
        called = set(re.findall(r"(\w+)\s*\(", text)) - seen
        seen |= called
        texts += [
            macro
            for package in files.macros.values()
            for name, macro in package.items()
            if name in called or name.partition("__")[2] in called
        ]
    return " ".join(texts)
