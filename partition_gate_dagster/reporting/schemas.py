"""The JSON Schemas of the `--json` report and of a feed's settings.

Write them again with: python -m partition_gate_dagster.reporting.schemas docs/reference
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.project.settings import Settings

# What an editor shows beside each key.
_SETTINGS = {
    "tenant": "The column or SQL expression that gives a row's tenant.",
    "business_date": "The column or SQL expression that gives a row's business date.",
    "batch": "The column or SQL expression that gives a row's batch. null: one batch a business date.",
    "key": "The columns that identify a row.",
    "key_scope": "Where a key is unique. feed: it is published once in the whole table, and a row may move.",
    "deleted": "A column or SQL expression. A row for which it is true is not counted, tested or published.",
    "max_removed": "The share of a published partition's rows that may be deleted with no statement of the new count.",
    "min_volume": "The least share of its usual size that a partition with an inexact count must reach.",
    "manifest": "The table of the same source, or the dbt model, that holds the manifest.",
    "completions": "The table or model that holds the completions. null: the producer sends none.",
    "publish_as": "The table that consumers read. By default, published_<feed>.",
    "timezone": "The zone of timestamps that have none, and of the expressions.",
    "publish": "batch: all or nothing. partition: passing partitions go out while the others are held.",
    "overlap": "What happens when a batch declares a partition that another has published.",
    "require_completion": "zero: empty partitions need a completion. all: every partition does.",
    "freshness_per": "Whether the batch, or each of its partitions, must be fresh.",
    "on_stale": "publish: a stale, complete batch goes out, still marked stale.",
    "revisions": "Which revision of a manifest is authorized. manual: only by `authorize`.",
    "due_every": "With no new batch for so long, a run reports MANIFEST_MISSING.",
    "fallback": "How old the last complete batch may be and still stand in for a held one.",
    "calendar": "The business dates that Dagster shows: a rolling duration, or `from` and `to`.",
    "loader": "module:function, which a recovery calls with the failing partitions.",
    "owners": "Who is named and told.",
    "evidence": "The folder or URL for evidence bundles.",
    "counts": "exact: the declared count must land. at_least: it is a minimum.",
    "tolerance": "The greatest share of the declared count by which the landed one may differ.",
    "totals": "Control totals: each manifest column, with the landing column or expression that must sum to it.",
    "delivery": "A name. Feeds that share it publish a batch together or not at all.",
    "days_off": "Weekdays and dates on which `due_every` does not run.",
    "landing_retention": "How long the landing and control tables keep a business date.",
    "ungated_targets": "The dbt targets in which the published model is a plain view of the landing table.",
    "ledger_target": "A PostgreSQL output of the same dbt profile that holds the ledger. Required on Trino.",
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schemas() -> dict[str, dict[str, Any]]:
    """Return each schema under its file's name."""
    report = Report.model_json_schema(mode="serialization", schema_generator=_Untitled)
    settings = Settings.model_json_schema(schema_generator=_Untitled)
    # `parse_settings` supplies `publish_as`, and takes an empty block for the defaults.
    del settings["required"]
    settings["type"] = ["object", "null"]
    for name, described in settings["properties"].items():
        if name in _SETTINGS:
            described["description"] = _SETTINGS[name]
    dialect = {"$schema": _Untitled.schema_dialect}
    return {
        "report.schema.json": dialect | report | {"title": "Partition Gate: the --json report of a gate run"},
        "settings.schema.json": dialect | settings | {"title": "Partition Gate: a feed's partition_gate block"},
    }


if __name__ == "__main__":
    for file_name, schema in schemas().items():
        Path(sys.argv[1], file_name).write_text(json.dumps(schema, indent=2) + "\n")
