"""Hands a message to Apprise, and keeps the destination's URL out of every log."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from partition_gate_dagster.alerts.destinations import Destination
from partition_gate_dagster.alerts.messages import Message

# Both write URLs into their logs, and a webhook's path is its secret.
_LOGGERS = ("apprise", "urllib3.connectionpool", "urllib3.connection", "urllib3.poolmanager")
_SECONDS = 30
# What a service may put round the title, and count against the body's limit.
_MARKUP_CHARACTERS = 20
_IMPLICIT_TLS_PORT = 465


@dataclass(frozen=True)
class Attempt:
    """`error` is None if the message was taken. With no destination, the alerts could not be worked out."""

    destination: str | None
    title: str | None
    error: str | None

    def __str__(self) -> str:
        if self.destination is None:
            return f"Alerts could not be sent. {self.error}"
        if self.error:
            return f"Could not alert {self.destination}: {self.error}"
        return f"Alerted {self.destination}: {self.title}"


def attempt(destination: Destination, message: Message) -> Attempt:
    try:
        error = deliver(destination, message)
    except Exception as raised:  # its text may quote the URL
        error = f"sending raised {type(raised).__name__}"
    return Attempt(destination.name, message.title, error)


def deliver(destination: Destination, message: Message) -> str | None:
    """Send the message. Return None if it was taken, or else why not."""
    import apprise

    if is_retired_teams_url(destination.url):
        return "Microsoft has retired Teams connectors; add a workflow to the channel, and give the workflow's URL"
    with _logs_withheld() as logged:
        service = _service(destination.url)
        if service is None:
            return "it is not a URL that Apprise knows"
        body = message.body_within(service.body_maxlen - len(message.title) - _MARKUP_CHARACTERS)
        result = apprise.Apprise(service).notify(
            title=message.title, body=body, notify_type=message.kind, body_format="text", timeout=_SECONDS
        )
    if result:
        return None
    status = re.search(r"error=([1-5]\d\d)\b", " ".join(logged))
    return f"it answered with HTTP status {status[1]}" if status else "it could not be reached, or refused the message"


def is_retired_teams_url(url: str) -> bool:
    hosts = r"[\w.-]+\.webhook\.office(365)?\.(com|us)|outlook\.office(365)?\.com"
    return bool(re.match(rf"msteams://|https?://({hosts})(:443)?/webhook", url, re.IGNORECASE))


def _service(url: str) -> Any:
    import apprise

    asset = apprise.AppriseAsset(
        app_id="Partition Gate", app_desc="Partition Gate", image_url_mask="", image_url_logo=""
    )
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None and url.lower().startswith(("http://", "https://")):
        service = apprise.Apprise.instantiate(_as_webhook(url), asset=asset)
    if service is None:
        return None
    chosen = dict(parse_qsl(url.partition("?")[2]))
    # Left to itself, Apprise sends a message that is too long as it is, and speaks STARTTLS on every port.
    if "overflow" not in chosen:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if service.service_name == "E-Mail" and service.port == _IMPLICIT_TLS_PORT and "mode" not in chosen:
        service.secure, service.secure_mode = True, "ssl"
    return service


def _as_webhook(url: str) -> str:
    """Write an ordinary URL in Apprise's way, in which a parameter for the server begins with a dash."""
    parts = urlsplit(url)
    query = urlencode([(f"-{key}", value) for key, value in parse_qsl(parts.query, True)], quote_via=quote)
    return parts._replace(scheme=parts.scheme.replace("http", "json"), query=query, fragment="").geturl()


@contextmanager
def _logs_withheld() -> Iterator[list[str]]:
    logged: list[str] = []

    def withhold(record: logging.LogRecord) -> bool:
        logged.append(record.getMessage())
        return False

    for name in _LOGGERS:
        logging.getLogger(name).addFilter(withhold)
    try:
        yield logged
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(withhold)
