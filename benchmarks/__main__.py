"""Runs every benchmark, each in a process of its own. docs/performance.md has the main figures."""

import subprocess
import sys

for name in (
    "gate",
    "phases",
    "findings",
    "weather",
    "year",
    "many_tenants",
    "late_rows",
    "manifests",
    "views",
    "half_loads",
):
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
