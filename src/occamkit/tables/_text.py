"""Cell text: tidying it, comparing it, and the spellings of missing."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

# In lower case. Among numbers, dates and booleans these can only mean "no value".
MISSING_SPELLINGS = (
    *("", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "#nv", "<na>", "k.a.", "nan", "-nan", "nat"),
    *("null", "(null)", "\\n", "none", "nil", "missing", "unknown", "(blank)"),
    *("not available", "no data", "-", "--", "---", "–", "—", ".", ".."),
)

_FEW_CELLS = 300
_INVISIBLE = "\u200b\u2060\ufeff"
_FORMULA_GUARD = r"^'(\s*[=+\-@])"
# The full-width and half-width forms of East Asian keyboards, and their one-character units.
_WIDE = "[\uff01-\uffee\u2103\u2109\u3380-\u33df]"
_UNTIDY = rf"^[ ']| $|  |[\s&&[^ ]]|[{_INVISIBLE}]|\p{{M}}|{_WIDE}"


def tidy(cells: pl.Series) -> pl.Series:
    """Even out spaces, accents and widths, drop a formula guard, and make blanks null."""
    if cells.str.contains(_UNTIDY).any():
        if (is_wide := cells.str.contains(_WIDE).fill_null(False)).any():
            cells = cells.str.normalize("NFKC").zip_with(is_wide, cells)
        cells = (
            cells.str.replace_all(f"[{_INVISIBLE}]", "")
            .str.replace(_FORMULA_GUARD, "$1")
            .str.replace_all(r"\s{2,}|[\s&&[^ ]]", " ")
            .str.strip_chars()
            .str.normalize("NFC")
        )
    return blank_out(cells, cells == "")


def tidy_name(name: str | None) -> str:
    """Do to one string what `tidy` does to a column, but keep its widths. A blank gives ""."""
    visible = re.sub(f"[{_INVISIBLE}]", "", name or "")
    return unicodedata.normalize("NFC", " ".join(re.sub(_FORMULA_GUARD, r"\1", visible).split()))


def narrow(text: str) -> str:
    """Return text with full-width letters and digits as plain ones."""
    return unicodedata.normalize("NFKC", text) if re.search(_WIDE, text) else text


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / 1e6).cast(pl.String)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return pl.Series([None if v is None else str(v) for v in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)


def unnamed(cells: pl.Series) -> pl.Series:
    """Return the cells without their name, as polars reads "*" and "^a$" as patterns."""
    return cells.alias("")


def blank_out(cells: pl.Series, where: pl.Series) -> pl.Series:
    """Return the cells with null wherever the mask is true."""
    return cells.set(where.fill_null(False), None) if where.any() else cells


def without(cells: pl.Series, spellings: Iterable[str]) -> pl.Series:
    """Return tidy cells with null in place of the given spellings, in any letter case."""
    lowered = [spelling.lower() for spelling in spellings]
    return blank_out(cells, cells.str.to_lowercase().is_in(lowered)) if lowered else cells


def any_match(cells: pl.Series, pattern: str) -> bool:
    """Tell whether any cell has a match of a pattern that Python and polars read alike."""
    # Each call of polars has a fixed cost, which adds up over thousands of short columns.
    opening = [cell for cell in cells[:_FEW_CELLS].to_list() if cell]
    if any(map(re.compile(pattern).search, opening)):
        return True
    return len(cells) > _FEW_CELLS and cells.str.contains(pattern).any()


def first_true(mask: pl.Series) -> int | None:
    """Return the first row where the mask is true, if there is one."""
    rows = mask.arg_true()
    return int(rows[0]) if len(rows) else None


def quoted(value: object) -> str:
    """Show a cell or a name in a one-line message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Show the first few names in a one-line message."""
    shown = [quoted(name) for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
