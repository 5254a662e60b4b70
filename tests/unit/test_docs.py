"""The manual stays in step with the code."""

import re
from pathlib import Path

import pytest
import typer

import partition_gate_dagster
from partition_gate_dagster.cli.app import app
from partition_gate_dagster.evidence import layout
from partition_gate_dagster.ledger.gaps import Gap
from partition_gate_dagster.project.settings import Settings
from partition_gate_dagster.reporting.wording import MEANINGS

ROOT = Path(__file__).parents[2]
PACKAGE = Path(partition_gate_dagster.__file__).parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_cells(text):
    """Return what is in backticks in the first column of the text's tables."""
    return [name for cell in re.findall(r"^\| (.*?) \|", text, re.MULTILINE) for name in re.findall("`(.*?)`", cell)]


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield prefix + name, command
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")


COMMANDS = dict(commands())


def flags(command):
    return {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}


def split(line):
    """Return the command that a line names, and the flags that it gives."""
    name = max((name for name in COMMANDS if re.match(rf"{name}(?![\w-])", line)), key=len, default=line)
    return name, set(re.findall(r"(?<![\w-])--[a-z-]+", line))


def test_the_runbook_has_one_entry_for_each_reason_code():
    rules = [*PACKAGE.glob("gate/rules/*.sql"), PACKAGE / "gate/late_findings.py", PACKAGE / "gate/measurement.py"]
    codes = {
        code
        for path in rules
        for code in re.findall(r"""['"]([A-Z]+(?:_[A-Z]+)+|STALE|WITHDRAWN)['"]""", path.read_text())
    }
    assert sorted(first_cells(page("runbook.md").partition("## Columns")[0])) == sorted(codes) == sorted(MEANINGS)


def test_the_reference_has_each_setting_and_no_other():
    block = page("reference/settings.md").partition("## The block")[2].partition("## Environment")[0]
    assert sorted(first_cells(block)) == sorted(Settings.model_fields)


def test_the_reference_has_each_command_with_only_its_own_flags():
    listed = [split(line) for line in first_cells(page("reference/commands.md").partition("## JSON")[0])]
    assert {name for name, _ in listed} == set(COMMANDS)
    assert [(name, given - flags(COMMANDS[name])) for name, given in listed if given - flags(COMMANDS[name])] == []


def test_the_reference_has_the_public_names_and_the_bundles_files():
    named = {name.partition("(")[0] for name in first_cells(page("reference/python.md"))}
    assert {*partition_gate_dagster.__all__, *Gap.__dataclass_fields__} <= named
    files = {layout.SUMS, layout.RUN, layout.RECEIPTS, *layout.LINE_FILES, *layout.DBT_ARTIFACTS}
    assert files <= set(first_cells(page("evidence.md")))


def test_the_guarantees_cite_only_tests_that_exist():
    cited = set(re.findall(r"`(test_\w+)`", page("guarantees.md")))
    code = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert cited
    assert cited - set(re.findall(r"def (test_\w+)", code)) == set()


def test_a_message_names_only_commands_and_flags_that_exist():
    sources = [path for kind in ("py", "sql", "jinja", "html") for path in PACKAGE.rglob(f"*.{kind}")]
    lines = {line for path in sources for line in re.findall(r"`partition-gate ([a-z][^`\n]*)", path.read_text())}
    assert lines
    for name, given in map(split, lines):
        assert given <= flags(COMMANDS[name]) | {"--help"}, name


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_an_example_of_that_command(name):
    examples = re.findall(r"Examples?: .*?partition-gate (.*)", COMMANDS[name].help)
    assert examples
    for example, given in map(split, examples):
        assert (example, given - flags(COMMANDS[name])) == (name, set())


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_names_only_commands_flags_and_links_that_exist(path):
    text = path.read_text()
    for line in re.findall(r"(?:`|^\$ |^)partition-gate ([a-z][^`|#\n]*)", text, re.MULTILINE):
        name, given = split(line)
        assert given <= flags(COMMANDS[name]) | {"--help"}, line
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
