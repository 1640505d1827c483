"""Bytes to text."""

import io
import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import IO

from occamkit.errors import TableError
from occamkit.tables._limits import MAX_ROW_CHARACTERS

BLOCK_CHARACTERS = 1 << 22
# Each block costs some time for each column, so a wide table's blocks are made larger.
_BLOCK_LINES, _MOST_GROWTH = 2_000, 16
# What Windows and spreadsheets write. Among all encodings, a short table fits many by chance.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250"),
    *("cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)


def find_encoding(file: IO[bytes]) -> str:
    """Show chardet the cells that are not plain ASCII, wherever they are. Only those can tell."""
    file.seek(0)
    sample = file.read(4096)
    # UTF-16 shows in its zero bytes, and must stay in pairs.
    if b"\0" not in sample:
        file.seek(0)
        blocks = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
        foreign = b"".join(islice((block for block in blocks if not block.isascii()), 4))
        if not foreign:
            return "utf-8"
        cells = dict.fromkeys(filterfalse(bytes.isascii, re.split(rb"[,;\t\r\n]", foreign)))
        # Its models are of prose. Set in a sentence, a few words are guessed right far more often.
        sample = b" and ".join(cells) + b" in the table of the "
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def text_blocks(file: IO[bytes], encoding: str, source: str) -> Iterator[str]:
    """Yield the text in blocks of whole lines, each of which ends in a plain line end."""
    file.seek(0)
    text, size = io.TextIOWrapper(file, encoding), 0
    try:
        while block := text.read(size or BLOCK_CHARACTERS):
            if not size:
                growth = min(_BLOCK_LINES // max(block.count("\n"), 1), _MOST_GROWTH)
                size, block = BLOCK_CHARACTERS * max(growth, 1), block.removeprefix("\ufeff")
            if len(rest := text.readline(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
                raise TableError(
                    f"{source} has a line of over {MAX_ROW_CHARACTERS:,} characters, the most "
                    "that can be read. Shorten or remove its longest cell."
                )
            # Fixed-width exports pad their cells with zero bytes, and DOS ends a file with Ctrl-Z.
            yield (block + rest).replace("\0", "").removesuffix("\x1a").removesuffix("\n") + "\n"
    except UnicodeError:
        raise TableError(
            f"{source} is not a CSV, TSV, Parquet or Excel file, or its text is not {encoding}. "
            "Save it as one of these, or give --encoding."
        ) from None
    finally:
        text.close()
