"""Runs every benchmark, each in a process of its own, and prints the rows of docs/performance.md."""

import subprocess
import sys

for name in ("gate", "phases", "findings", "weather", "year", "many_tenants", "late_rows", "manifests", "views"):
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
