"""Walks JSON a value at a time, since a million objects do not fit in memory as one document."""

import re
from collections.abc import Iterator
from typing import IO, Any

import ijson

from partition_gate_dagster.manifests.cells import BadFile, shown

_LONGEST_VALUE = 2**20
_DEEPEST = 100
# Python writes NaN where it has no number, which JSON does not allow.
_NAN = re.compile(r'(?<=\w":) *(NaN|-?Infinity)')


class JsonStream:
    def __init__(self, text: IO[str]) -> None:
        self.line = 1
        # The characters read since the last value that was handed over or dropped.
        self._held = 0
        self._events = self._parsed(text)

    def outline(self) -> Any:
        """Return the text's object, with only the first object of each list; or None if it is not one object."""
        event, _ = next(self._events, ("end", None))
        outline = self._value(event, None, 0, whole=False) if event == "start_map" else None
        return None if next(self._events, None) else outline

    def elements(self, trail: tuple[str, ...]) -> Iterator[tuple[int, Any]]:
        """Give each element of the list that the keys lead to, with its line. With no keys, give every value."""
        for wanted in trail:
            next(self._events)
            while next(self._events)[1] != wanted:
                self._value(*next(self._events), 0, whole=False)
        in_list = False
        for event, scalar in self._events:
            self._held = 0
            if event == "end_array" and trail:
                return
            if event == ("end_array" if in_list else "start_array"):
                in_list = not in_list
            else:
                yield self.line, self._value(event, scalar, 0, whole=True)

    def _value(self, event: str, scalar: Any, depth: int, whole: bool) -> Any:
        if depth > _DEEPEST:
            raise BadFile(f"it is nested too deeply: the limit is {_DEEPEST} levels.", f"line {self.line}")
        if event == "start_map":
            members = {}
            while (key := next(self._events)[1]) is not None:
                if key in members:
                    raise BadFile(f"the key {shown(key)} is repeated.", f"line {self.line}")
                members[key] = self._value(*next(self._events), depth + 1, whole)
            return members
        if event == "start_array":
            kept: list[Any] = []
            while (following := next(self._events))[0] != "end_array":
                element = self._value(*following, depth + 1, whole=True)
                self._held = self._held if whole else 0
                if whole or (not kept and isinstance(element, dict)):
                    kept.append(element)
            return kept
        return scalar

    def _parsed(self, text: IO[str]) -> Iterator[tuple[str, Any]]:
        text.seek(0)
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        try:
            while chunk := text.readline(2**16):
                if self._held > _LONGEST_VALUE:
                    raise BadFile("one value is longer than the limit of 1 MiB.", f"line {self.line}")
                self._held += len(chunk)
                parser.send(_NAN.sub("null", chunk).strip("\ufeff\x1a\x1e").encode() or b" ")
                yield from events
                events.clear()
                self.line += chunk.endswith("\n")
            parser.close()
        except (ijson.JSONError, SystemError, ArithmeticError) as error:
            problem = "look for a missing or extra comma, quote or bracket" if chunk else "it is cut short"
            problem = problem if isinstance(error, ijson.JSONError) else "a number is out of range"
            raise BadFile(f"this is not valid JSON: {problem}.", f"line {self.line}") from None
        yield from events
