"""Every SQL file is used, and every one that is named exists."""

import re
from pathlib import Path

import partition_gate_dagster
from partition_gate_dagster.templates import render

PACKAGE = Path(partition_gate_dagster.__file__).parent
FILES = {(path.parents[1] / path.name).relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("sql/*.sql")}
SOURCE = "".join(path.read_text() for kind in ("py", "sql") for path in PACKAGE.rglob(f"*.{kind}"))


def test_each_file_is_named_with_its_suffix_and_each_name_has_a_file():
    packages = "|".join({name.partition("/")[0] for name in FILES})
    named = set(re.findall(rf"""["']((?:{packages})/[\w/]+(?:\.sql)?)["']""", SOURCE))
    assert {name for name in named - FILES if not (PACKAGE / name).exists()} == set()
    unused = {name for name in FILES - named if not re.search(rf"[\"']{Path(name).name}", SOURCE)}
    assert unused == {"onboarding/create_completions.sql", "onboarding/create_manifest.sql"}  # Named by their role.


def test_a_statement_needs_no_file_whatever_it_looks_like():
    assert (render("commit"), render("select {{ name }}", name="a.sql")) == ("commit", "select 'a.sql'")
