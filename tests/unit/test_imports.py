"""What the package imports: no file in a circle, and no dependency without a use."""

import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import networkx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PYPROJECT = (Path(__file__).parents[2] / "pyproject.toml").read_text()


@pytest.fixture(scope="module")
def imports():
    """Each import as (importer, imported), also those within a function or for the type checker."""
    graph = grimp.build_graph("partition_gate_dagster", include_external_packages=True, cache_dir=None)
    return [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]


def test_no_files_import_each_other_in_a_circle(imports):
    groups = networkx.strongly_connected_components(networkx.DiGraph(imports))
    assert [sorted(group) for group in groups if len(group) > 1] == []


def test_each_dependency_is_imported_outside_the_demo_or_says_why_it_is_there(imports):
    distributions = packages_distributions()
    imported = {
        canonicalize_name(name)
        for importer, other in imports
        if not importer.startswith("partition_gate_dagster.demo")
        for name in distributions.get(other, ())
    }
    explained = re.findall(r'^    # .*\n    "(.*)",$', PYPROJECT, re.MULTILINE)
    required = tomllib.loads(PYPROJECT)["project"]["dependencies"]
    assert [one for one in required if one not in explained and Requirement(one).name not in imported] == []
