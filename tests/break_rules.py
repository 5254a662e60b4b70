"""Silences each rule in turn, in a copy of the code, and shows that some test then fails.

Run it with `python -m tests.break_rules [REASON]...`. It exits 1 if the tests miss a silenced rule.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
GATE = Path("partition_gate_dagster/gate")
TESTS = [
    Path(f"tests/integration/test_{name}.py") for name in ("rules", "policies", "selection", "producers", "take_back")
]
SILENCED = "'SILENCED'"


class Rule(NamedTuple):
    reason: str
    file: Path
    line: int
    silenced_file: str


def rules(root: Path) -> Iterator[Rule]:
    for path in sorted((root / GATE / "rules").glob("*.sql")):
        text = path.read_text()
        for found in re.finditer(r"'([A-Z_]{5,})'", text):
            line = text.count("\n", 0, found.start()) + 1
            yield Rule(found[1], path, line, text[: found.start()] + SILENCED + text[found.end() :])


def tests_that_name(reason: str) -> list[str]:
    """Return the test functions that mention the reason, and each file that does so in a table of scenarios."""
    selected = []
    for path in TESTS:
        for node in ast.parse((ROOT / path).read_text()).body:
            if f"'{reason}'" in ast.unparse(node):
                is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
                selected.append(f"{path}::{node.name}" if is_test else str(path))
    return selected


def first_failure(root: Path, tests: list[str]) -> str | None:
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "--exitfirst", "--tb=no", "-rfE", *tests],
        cwd=root,
        env={**os.environ, "PYTHONPATH": str(root)},
        capture_output=True,
        text=True,
        check=False,
    )
    failed = re.search(r"^(?:FAILED|ERROR) \S+?::(.*?)(?: - .*)?$", done.stdout, re.MULTILINE)
    if done.returncode and not failed:
        raise SystemExit(f"The tests could not run:\n{done.stdout}{done.stderr}")
    return failed and failed[1]


def drop_silenced_findings(root: Path) -> None:
    path = root / GATE / "sql" / "record_findings.sql"
    kept = f"from (select * from found where reason <> {SILENCED}) as found\n"
    before, after = path.read_text().split("from found\n")
    path.write_text(before + kept + after)


def main(*reasons: str) -> int:
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as scratch:
        root = Path(scratch)
        for folder in ("partition_gate_dagster", "tests"):
            shutil.copytree(ROOT / folder, root / folder)
        drop_silenced_findings(root)
        chosen = [rule for rule in rules(root) if not reasons or rule.reason in reasons]
        if unknown := set(reasons) - {rule.reason for rule in chosen}:
            raise SystemExit(f"No rule gives {', '.join(sorted(unknown))}.")
        if failure := first_failure(root, sorted({test for rule in chosen for test in tests_that_name(rule.reason)})):
            raise SystemExit(f"{failure} fails with no rule silenced.")
        missed = 0
        for rule in chosen:
            whole, tests = rule.file.read_text(), tests_that_name(rule.reason)
            rule.file.write_text(rule.silenced_file)
            failure = first_failure(root, tests) if tests else None
            rule.file.write_text(whole)
            missed += not failure
            print(f"{rule.reason} ({rule.file.name}:{rule.line}): {failure or 'NO TEST FAILS'}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} silenced rules were noticed.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
