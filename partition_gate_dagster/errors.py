"""The errors that people are meant to read."""

import difflib
from collections.abc import Iterable, Mapping


class GateError(Exception):
    """Something kept the gate from doing its work. The message says what, and what to do next."""

    exit_code = 1


class UsageError(GateError):
    """A wrong argument, setting or project file."""

    exit_code = 2


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return sentences that name a valid spelling, if one is near, and the choices, if they are few."""
    valid = sorted(choices)
    nearest = _near(str(word).casefold(), {choice.casefold(): choice for choice in valid})
    if nearest is None:
        return f"Valid: {', '.join(valid)}." if 0 < len(valid) <= 40 else ""
    return f"Did you mean `{nearest}`?" + (f" Valid: {', '.join(valid)}." if 1 < len(valid) <= 8 else "")


def _near(word: str, choices: Mapping[str, str]) -> str | None:
    """Find the choice that differs by a slip of the keys, or else by words left off or added at one end."""
    # One wrong letter weighs more in a short word.
    slips = difflib.get_close_matches(word, choices, n=1, cutoff=0.75 if len(word) > 3 else 0.66)
    found = slips or [choice for choice in choices if _extends(choice, word) or _extends(word, choice)]
    return choices[found[0]] if found else None


def _extends(longer: str, shorter: str) -> bool:
    return any(longer.startswith(shorter + mark) or longer.endswith(mark + shorter) for mark in "_./")
