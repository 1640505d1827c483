"""What a user can say about a file when the file itself leaves room for doubt."""

import codecs
import re
from dataclasses import dataclass
from functools import reduce

from occamkit._checks import check_choice, check_count
from occamkit.errors import InputError

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_RANGE = re.compile(r"([A-Z]{1,4})([1-9][0-9]{0,11}):([A-Z]{1,4})([1-9][0-9]{0,11})?")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left as None is worked out from the file.

    sheet : a workbook's sheet, by name or by number from 1.
    separator : one character, or "tab", "comma", "semicolon", "pipe" or "space".
    decimal : the decimal mark, "." or ",".
    encoding : the name of a text encoding, such as "cp1250".
    date_order : "dmy", "mdy" or "ymd".
    missing : further spellings of a missing cell, such as ("?", "-999").
    header_line : the line, or sheet row, that holds the column names, counted from 1.
    cells : the table with its names, such as "A5:F40", or "A5:F" to the last row. In a text file
        the numbers count lines.
    """

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] | None = None
    header_line: int | None = None
    cells: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator_character(self.separator))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.date_order is not None:
            check_choice("date_order", self.date_order, ("dmy", "mdy", "ymd"))
        if self.missing is not None:
            single = isinstance(self.missing, str | int | float)
            spellings = (self.missing,) if single else self.missing
            object.__setattr__(self, "missing", tuple(str(one).strip() for one in spellings))
        if self.header_line is not None:
            check_count(header_line=self.header_line)
        if self.cells is not None:
            self.corners()

    def corners(self) -> tuple[int, int, int, int]:
        """Return the top, left, bottom and right of `cells`, counted from 1."""
        if found := _RANGE.fullmatch(str(self.cells).upper().replace("$", "").strip()):
            left, right = (reduce(lambda n, c: 26 * n + ord(c) - 64, found[i], 0) for i in (1, 3))
            if left <= right and int(found[2]) <= (bottom := int(found[4] or 10**12)):
                return int(found[2]), left, bottom, right
        raise InputError(
            f"cells must be a range such as A5:F40, from its top left cell, not {self.cells!r}."
        )


def _separator_character(separator: str) -> str:
    character = _SEPARATORS.get(str(separator).lower(), str(separator))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(
            f"separator must be one character, such as ';', or the word tab, not {separator!r}."
        )
    return character


def _check_encoding(encoding: str) -> None:
    try:
        # Encoding some text also rules out codecs, such as base64, that are not for text.
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"encoding must be a name such as utf-8, utf-16 or cp1252, not {encoding!r}."
        ) from None
