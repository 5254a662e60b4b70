"""Every ruling must give a name and a reason."""

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.feed import Feed


def require_signature(by: str, reason: str) -> None:
    for flag, value in (("--by", by), ("--reason", reason)):
        if not value.strip():
            raise UsageError(f"{flag} must not be empty.")


def require_consumer(feed: Feed, verb: str, by: str, reason: str) -> None:
    """If the feed names its consumers, only they may change what they receive."""
    require_signature(by, reason)
    consumers = feed.settings.owners.consumer
    if consumers and by.strip().casefold() not in map(str.casefold, consumers):
        raise UsageError(f"Only a consumer of feed `{feed.name}` can {verb}: --by must be {' or '.join(consumers)}.")
