"""Bytes to text."""

from charset_normalizer import from_bytes

from occamkit.errors import TableError

_WESTERN = "cp1252"
# What Windows and spreadsheets write. Among all encodings, a short table fits many by chance.
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
]
_CONTROL_CHARACTERS = bytes([*range(9), *range(14, 26), *range(28, 31)])


def to_utf8(data: bytes, encoding: str | None, source: str, notes: list[str]) -> bytes:
    """Return the text as UTF-8, with plain line ends and no byte-order mark."""
    if encoding is None and not _is_utf8(data):
        encoding = _detect(data, source)
        if not encoding.startswith("utf"):
            notes.append(f"Read the text as {encoding}; if letters look wrong, give --encoding.")
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError:
            raise TableError(
                f"{source} is not {encoding} text. Give another --encoding, or save it as UTF-8."
            ) from None
    head = data[:65_536]
    if b"\0" in head or 100 * len(head.translate(None, _CONTROL_CHARACTERS)) < 99 * len(head):
        raise _not_text(source)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def _is_utf8(data: bytes) -> bool:
    try:
        # UTF-16 without a byte-order mark is valid UTF-8, but full of zero bytes.
        return b"\0" not in data[:4096] and (data.isascii() or bool(data.decode()))
    except UnicodeDecodeError:
        return False


def _detect(data: bytes, source: str) -> str:
    if b"\0" not in data[:4096]:
        # Digits say nothing of the encoding, and would drown the few letters that do.
        lines = (line for line in data.splitlines() if not line.isascii())
        data = b"\n".join(list(dict.fromkeys(lines))[:500])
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
