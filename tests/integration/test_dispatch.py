"""A project's own macros do not take the place of those that the gate dispatches."""

import re

from partition_gate_dagster.project.dbt_package import SHIPPED


def test_a_projects_macros_with_the_same_plain_names_are_not_used(lab):
    files = ("census/dialect.sql", "published.sql", "tests/verdicts.sql")
    code = "".join((SHIPPED / "macros" / name).read_text() for name in files)
    names = re.findall(r"dispatch\('(?:partition_gate_)?(\w+)'", code)
    assert "row_hash" in names
    macros = [f"{{% macro default__{name}(a, b, c) %}}not sql at all{{% endmacro %}}" for name in names]
    lab.write("macros/own.sql", "\n".join(macros))
    lab.deliver()
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()
