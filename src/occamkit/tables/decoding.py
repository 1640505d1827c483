"""Bytes to text."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO

from charset_normalizer import from_bytes

from occamkit.errors import TableError

BLOCK_BYTES = 1 << 22
# Each block costs some time for each column, so a wide table's blocks are made larger.
_BLOCK_LINES, _MOST_GROWTH = 2_000, 16
_SNIFFED_BYTES = 65_536

_WESTERN = "cp1252"
# What Windows and spreadsheets write. Among all encodings, a short table fits many by chance.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
]
_CONTROL_CHARACTERS = bytes([*range(9), *range(14, 26), *range(28, 31)])


def find_encoding(file: IO[bytes], given: str | None, source: str, notes: list[str]) -> str:
    """Return the encoding of the whole file, and refuse what is not text."""
    encoding = given or ("utf_8" if _is_utf8(file) else _detect(file, source))
    if not given and not encoding.startswith("utf"):
        notes.append(f"Read the text as {encoding}; if letters look wrong, give --encoding.")
    head = next(_decoded(file, encoding, source, _SNIFFED_BYTES), "").encode()
    if 100 * len(head.translate(None, _CONTROL_CHARACTERS)) < 99 * len(head):
        raise _not_text(source)
    return encoding


def text_blocks(file: IO[bytes], encoding: str, source: str) -> Iterator[str]:
    """Yield the text in blocks of whole lines, with plain line ends and no byte-order mark."""
    pending, mark = "", "\ufeff"
    for text in _decoded(file, encoding, source, BLOCK_BYTES):
        # Fixed-width exports pad their cells with zero bytes.
        pending, mark = pending + text.removeprefix(mark).replace("\0", ""), ""
        if pending.count("\n") < _BLOCK_LINES and len(pending) < _MOST_GROWTH * BLOCK_BYTES:
            continue
        # A carriage return at the very end may be half of a line end.
        whole = pending.rstrip("\r")
        if end := max(whole.rfind("\n"), whole.rfind("\r")) + 1:
            yield _plain_line_ends(pending[:end])
            pending = pending[end:]
    if pending := pending.removesuffix("\x1a"):
        yield _plain_line_ends(pending)


def _plain_line_ends(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _decoded(file: IO[bytes], encoding: str, source: str, size: int) -> Iterator[str]:
    file.seek(0)
    # Unlike bytes.decode, the incremental decoders refuse text without a byte-order mark.
    name, start = codecs.lookup(encoding).name, file.read(2)
    if name in ("utf-16", "utf-32") and start not in (b"\xff\xfe", b"\xfe\xff", b"\0\0"):
        name += "-le"
    file.seek(0)
    try:
        yield from codecs.iterdecode(iter(partial(file.read, size), b""), name)
    except UnicodeError:
        raise TableError(
            f"{source} is not {encoding} text. Give another --encoding, or save it as UTF-8."
        ) from None


def _is_utf8(file: IO[bytes]) -> bool:
    try:
        # UTF-16 without a byte-order mark is valid UTF-8, but full of zero bytes.
        start = _start(file)
        return 100 * start.count(0) <= len(start) and all(_decoded(file, "utf_8", "", 1 << 20))
    except TableError:
        return False


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(_SNIFFED_BYTES)


def _foreign_lines(file: IO[bytes]) -> bytes:
    """Digits say nothing of the encoding, and would drown the few letters that do."""
    file.seek(0)
    text = io.TextIOWrapper(file, "latin_1")
    found: dict[str, None] = {}
    for line in text:
        if not line.isascii():
            found[line.rstrip("\n")] = None
            if len(found) == 500:
                break
    text.detach()
    return "\n".join(found).encode("latin_1")


def _detect(file: IO[bytes], source: str) -> str:
    data = _start(file)
    if b"\0" not in data[:4096]:
        data = _foreign_lines(file)
    elif len(data) == _SNIFFED_BYTES and data.startswith((b"\xff\xfe", b"\xfe\xff")):
        # The sample may end in the middle of a character.
        return "utf_32" if data[2:4] == b"\0\0" else "utf_16"
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    best = matches.best()
    if best is None:
        raise _not_text(source)
    western = [match for match in matches if _WESTERN in match.could_be_from_charset]
    if b"\0" not in data[:4096] and western and western[0].chaos <= best.chaos + 0.2:
        return _WESTERN
    return best.encoding


def _not_text(source: str) -> TableError:
    return TableError(
        f"{source} is not a CSV, TSV, Parquet or Excel file. "
        "Save it as one of these, or give --encoding if it is text."
    )
