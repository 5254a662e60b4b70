"""Whether a feed's settings use the columns that its loader provides."""

import re
from collections.abc import Iterator

from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.onboarding.guesses import known_load_time
from partition_gate_dagster.onboarding.inspector import Inspector
from partition_gate_dagster.onboarding.loaders import loader_of
from partition_gate_dagster.onboarding.templates import as_yaml
from partition_gate_dagster.project.feed import Feed


def check_loader_columns(inspector: Inspector, feed: Feed) -> Iterator[Check]:
    columns = inspector.columns(feed.landing.relation)
    load_time = known_load_time(columns, inspector)
    is_event_time = re.search(rf"(?<!\w){re.escape(feed.loaded_at)}(?!\w)", feed.settings.business_date)
    if is_event_time and load_time and load_time.value != feed.loaded_at:
        yield Check(
            "event time",
            "warn",
            f"loaded_at_field is {feed.loaded_at}, which also gives the business date. "
            "A late load then looks stale, and `run` does not see a corrected row.",
            f"Set loaded_at_field: {as_yaml(load_time.value)} in {feed.file}.",
        )
    loader = loader_of(columns)
    if loader and feed.settings.deleted is None and feed.settings.key and (deleted := loader.deleted(columns)):
        detail = f"Not set, so rows that {loader.name} has marked as deleted are counted and published."
        yield Check("deleted", "warn", detail, f"Set partition_gate.deleted: {as_yaml(deleted.value)} in {feed.file}.")
