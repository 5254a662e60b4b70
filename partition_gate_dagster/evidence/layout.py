"""The names of a bundle's files."""

import hashlib
import re

SUMS = "SHA256SUMS"
RUN = "run.json"
RECEIPTS = "receipts.json"
BATCHES = "batches.jsonl"
MANIFEST = "manifest.jsonl"
COMPLETIONS = "completions.jsonl"
CENSUS = "census.jsonl"
FINDINGS = "findings.jsonl"
WAIVERS = "waivers.jsonl"
ROW_TESTS = "row_tests.jsonl"
DBT_RUN_RESULTS = "dbt/run/run_results.json"
DBT_TEST_RESULTS = "dbt/test/run_results.json"
DBT_SOURCES = "dbt/freshness/sources.json"

# A file of the gate's own that is larger than this is stored compressed, with `.gz` after its name.
MOST_PLAIN_BYTES = 16 * 2**20

LINE_FILES = (BATCHES, MANIFEST, COMPLETIONS, CENSUS, FINDINGS, WAIVERS, ROW_TESTS)
DBT_ARTIFACTS = (DBT_RUN_RESULTS, DBT_TEST_RESULTS, DBT_SOURCES)


def compiled_sql(unique_id: str) -> str:
    """Name a node's compiled SQL. A test's name is the user's text, so only its plain characters are used."""
    plain = re.sub(r"[^A-Za-z0-9_.]", "_", unique_id)[:100]
    return f"dbt/compiled/{plain}-{hashlib.sha256(unique_id.encode()).hexdigest()[:8]}.sql"
