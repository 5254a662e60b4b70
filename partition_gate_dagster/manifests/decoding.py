"""Turns a file's bytes into text."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import chardet

from partition_gate_dagster.manifests.cells import BadFile, shown

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# The others are offered so that their text is refused, and not taken for Windows-1252.
_CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949")
# chardet cannot tell Latin code pages apart by a few names. The wrong one puts a symbol or a capital within a word.
_GARBLED = re.compile(r"[a-z][À-ÞŠŽŸŒ]|[ÂÃ][\x80-¿]|[£¥¹³¼¾][^\W\d]|[A-Za-z][^\w\0-\xa0\u2019\xb4\u2013—·][a-z]|[ƒ†‡]")
_CHOOSE = "Name its encoding with --encoding, such as cp1252, cp1250, cp1251, mac_roman or shift_jis."


@contextmanager
def as_text(file: IO[bytes], encoding: str | None, note: Callable[[str], None]) -> Iterator[IO[str]]:
    if encoding is None:
        sample = next((part for part in iter(lambda: file.read(2**20), b"") if not part.isascii() or 0 in part), b"")
        # chardet takes these separators for a sign of binary data.
        sample = sample.translate(bytes.maketrans(b"\x01\x1a\x1e\x1f", b",,,,"))
        encoding = chardet.detect(sample, max_bytes=2**20, include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
        if not str(encoding).lower().startswith("utf"):
            western = sample.decode("cp1252", "replace")
            word = shown("".join(re.findall(r"\w{0,40}[^\0-\x7f]+\w*", western)[:1]))
            if encoding != "Windows-1252" or _GARBLED.search(western):
                raise BadFile(f"the text is neither UTF-8 nor Western European, which gives {word}. {_CHOOSE}")
            note(f"It is not UTF-8, and was read as Windows-1252. If {word} is wrong, give --encoding.")
    file.seek(0)
    try:
        yield io.TextIOWrapper(file, encoding)
    except (UnicodeError, LookupError):
        raise BadFile(f"the text is not valid {encoding}. {_CHOOSE}") from None
