"""One dispatched macro with no default keeps dbt from parsing a whole project on any other adapter."""

import re

from partition_gate_dagster.project.dbt_package import SHIPPED


def test_each_dispatched_macro_has_a_default_and_a_name_that_no_user_would_choose():
    code = "\n".join(path.read_text() for path in SHIPPED.glob("macros/**/*.sql"))
    dispatched = set(re.findall(r"dispatch\(\s*'(\w+)'", code))
    assert dispatched == set(re.findall(r"macro default__(\w+)", code)), "See macros/other_adapters.sql."
    assert {name.startswith("partition_gate_") for name in dispatched} == {True}
