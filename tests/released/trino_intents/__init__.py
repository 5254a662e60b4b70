"""A ledger as commit 86eef1b left it, with a run and a withdrawal whose merges went through and are not recorded."""

import json
from pathlib import Path

LEDGER_SQL = (Path(__file__).parent / "ledger.sql").read_text()
TABLES = json.loads((Path(__file__).parent / "tables.json").read_text())
