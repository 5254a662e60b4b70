"""`ledger/schema.sql` shows the ledger that the migrations build."""

import re
from contextlib import closing

from tests.ledger_schema import SCHEMA_FILE, parts, replay_migrations


def test_the_schema_file_builds_the_same_ledger_as_the_migrations(lab):
    def described(schema):
        return {(*part, re.sub(rf"\b{schema}\.", "", definition)) for *part, definition in parts(cursor, schema)}

    with closing(lab.connect()) as connection:
        cursor = connection.cursor()
        replay_migrations(cursor, "migrated")
        cursor.execute(f"create schema from_file; set search_path = from_file; {SCHEMA_FILE.read_text()}")
        migrated = described("migrated")
        assert described("from_file") == migrated, "Run `make schema` (python -m tests.ledger_schema)."
    assert {part[2] for part in migrated} >= {"column", "constraint", "index", "trigger", "query", "code"}
