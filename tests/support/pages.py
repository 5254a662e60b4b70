"""Follows a page of the manual as a reader would, block by block.

A block after a sentence that ends with a file's name and a colon is that file. Otherwise `sql` is run, `sh` is run
and must exit as its comment says, `yaml` goes into each feed's settings, `python` is run, and each line of `text`
must be in what the last command printed. Other languages are only shown.
"""

import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from partition_gate_dagster.project.project import Project

HOW_TO = Path(__file__).parents[2] / "docs" / "how-to"


@dataclass
class Block:
    file: str | None
    language: str
    text: str


def blocks_of(page, since="", until=None):
    """Return the page's blocks, or those between two of its headings."""
    text = (HOW_TO / page).read_text()
    text = text[text.index(since) : until and text.index(until)]
    pattern = r"(?:`([\w/]+\.(?:csv|sql|yml))`:\n\n)?^```(\w+)\n(.*?)^```$"
    return [Block(*found) for found in re.findall(pattern, text, re.DOTALL | re.MULTILINE)]


class Reader:
    """The working directory must be the lab's."""

    def __init__(self, lab):
        self.lab = lab
        self.printed = ""
        self.names = {}

    def follow(self, blocks):
        for block in blocks:
            if block.file:
                self.lab.write(block.file, block.text)
            elif block.language == "sql":
                self.lab.sql(block.text)
            elif block.language == "sh":
                for line in block.text.splitlines():
                    self._run(line)
            elif block.language == "yaml":
                self._change_settings(yaml.safe_load(block.text)["partition_gate"])
            elif block.language == "python":
                exec(compile(block.text, "page", "exec", dont_inherit=True), self.names)
            elif block.language == "text":
                for line in block.text.splitlines():
                    assert " ".join(line.split()) in " ".join(self.printed.split())

    def _run(self, line):
        command, _, expected = line.partition("  # exits ")
        program, *arguments = shlex.split(command)
        # In this process, where no shell is needed, because dbt is already imported here.
        if program == "partition-gate" and not re.search("[$>]", command):
            done = self.lab.cli(*arguments)
            code, self.printed = done.exit_code, done.stdout + done.stderr
        elif program == "dbt":
            done = Project(self.lab.directory).dbt.invoke(arguments, target_path=self.lab.directory / "target")
            code, self.printed = int(not done.success), str(done.failures())
        else:
            done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
            code, self.printed = done.returncode, done.stdout + done.stderr
        assert code == int(expected or 0), f"{command}\n{self.printed}"

    def _change_settings(self, settings):
        for path in self.lab.directory.glob("models/partition_gate/*_source.yml"):
            declared = yaml.safe_load(path.read_text())
            declared["sources"][0]["tables"][0]["config"]["meta"]["partition_gate"].update(settings)
            path.write_text(yaml.safe_dump(declared))
