"""The committed JSON Schemas say what the code does."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.settings import parse_settings
from partition_gate_dagster.reporting.schemas import schemas

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"


def committed(name):
    return json.loads((REFERENCE / name).read_text())


@pytest.mark.parametrize("name", schemas())
def test_the_committed_schema_is_the_models_own(name):
    Draft202012Validator.check_schema(committed(name))
    assert committed(name) == schemas()[name], "run: python -m partition_gate_dagster.reporting.schemas docs/reference"


def test_every_setting_is_described():
    properties = committed("settings.schema.json")["properties"]
    assert [name for name, schema in properties.items() if "description" not in schema] == []


@pytest.mark.parametrize(
    ("block", "valid"),
    [
        (None, True),
        ({}, True),
        ({"key": "record_id", "batch": None, "completions": None}, True),
        ({"key": ["a", "b"], "owners": {"producer": "billing", "consumer": ["finance"], "platform": None}}, True),
        ({"calendar": "90d", "due_every": "1h 30m", "fallback": None}, True),
        ({"calendar": {"from": "2013-01-01", "to": "2013-12-31"}}, True),
        ({"due_every": "1.5 days", "fallback": "30M 1H"}, True),
        ({"overlap": "merge"}, False),
        ({"keys": ["a"]}, False),
        ({"owners": {"boss": "x"}}, False),
        ({"due_every": "daily"}, False),
        ({"due_every": 26}, False),
        ({"calendar": 90}, False),
        ({"publish_as": "analytics.events"}, False),
        ({"tenant": None}, False),
    ],
)
def test_the_settings_schema_and_the_gate_agree(block, valid):
    assert Draft202012Validator(committed("settings.schema.json")).is_valid(block) is valid
    if valid:
        recorded = parse_settings(block, "events", "sources.yml").as_json()
        Draft202012Validator(committed("settings.schema.json")).validate(recorded)
    else:
        with pytest.raises(UsageError):
            parse_settings(block, "events", "sources.yml")
