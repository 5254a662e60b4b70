"""When to retry a failed message: at once, then at doubling intervals, for about a day and a half."""

from dataclasses import dataclass
from datetime import timedelta

MOST_ATTEMPTS = 14
_WITHOUT_A_WAIT = 3


@dataclass(frozen=True)
class Failures:
    attempts: int
    # Of the last attempt.
    error: str | None
    since: timedelta | None

    @property
    def is_due(self) -> bool:
        if self.since is None or self.attempts < _WITHOUT_A_WAIT:
            return True
        return self.attempts < MOST_ATTEMPTS and self.since >= timedelta(minutes=2 ** (self.attempts - _WITHOUT_A_WAIT))


def outlook(attempts: int) -> str:
    """Say what follows so many failed attempts."""
    if attempts < MOST_ATTEMPTS:
        return "It will be tried again."
    return f"Gave up after {attempts} attempts; `partition-gate alerts --retry` sends it."
