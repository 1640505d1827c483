"""A sample of rows, with the kind of each cell."""

import re

import numpy as np
import polars as pl

from occamkit.tables._text import MISSING_SPELLINGS, tidy
from occamkit.tables.columns import _notation as notation
from occamkit.tables.columns import _units as units
from occamkit.tables.layout._pages import LINE, QUOTED, WIDTH

# A gap says nothing of its column. A code, such as 12 kg or 3p, only begins like a number.
BLANK, GAP, WORD, CODE, VALUE = range(5)

COMMENT = r"^#($|\s|#|\pL.*\s)"
_REMARK = (
    r"(?i):$|^((sources?|notes?|quelle) ?:|(generated|exported|printed) (on|at|by|from) "
    r"|[#*©†] ?\D.* |[-=_*`]{3,}$)"
)
# Anything in brackets, or a field's width and type as in 8s.
_UNIT = re.compile(r"\(.*\)|\[.*\]|\d+[sdn]")
# Units that, unlike t or m, are seldom a name too.
_SURE_UNIT = re.compile(r"[%‰]|(°|[Dd]eg ?)[CF]|\w{1,4}/(s|h|min|[mdµu]?[lL]|k?g|c?m\^?[23²³]?)")


class Rows:
    """`text`, `kinds` and `filled` are (n, m), and the rest (n,)."""

    def __init__(self, page: pl.DataFrame) -> None:
        self.page, self.columns = page, [name for name in page.columns if name.isdigit()]
        self.lines, self.widths, self.quoted = (page[n].to_numpy() for n in (LINE, WIDTH, QUOTED))
        self.typed = pl.concat([page[name].alias("") for name in self.columns], rechunk=True)
        cells = tidy(self.typed)
        patterns = [f"{notation.PLACEHOLDER}|{notation.LIMIT}", notation.VALUE, notation.CODE]
        tests = [cells.is_null(), cells.str.to_lowercase().is_in(MISSING_SPELLINGS)]
        tests += [cells.str.contains(pattern) for pattern in patterns]
        flags = [test.fill_null(False).to_numpy() for test in tests]
        self.kinds = np.select(flags, [BLANK, GAP, GAP, VALUE, CODE], WORD).reshape(-1, len(page)).T
        self.text = cells.fill_null("").to_numpy().reshape(-1, len(page)).T
        self.filled = self.kinds != BLANK
        self.counts = self.filled.sum(axis=1)
        first = np.arange(len(page)), self.filled.argmax(axis=1)
        self.openings = pl.Series(self.text[first].tolist())
        self.is_comment = self.openings.str.contains(COMMENT).to_numpy()
        self.is_remark = self.openings.str.contains(_REMARK).to_numpy()
        self.is_setting = (self.counts <= 2) & (self.kinds[first] == WORD)
        breaks = self.typed.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
        ends = self.lines + breaks.reshape(-1, len(page)).sum(axis=0, dtype=np.intp)
        steps = np.append(0, self.lines[1:] - ends[:-1])
        is_double_spaced = len(steps) > 3 and np.all(steps[1:] > 1)
        self.is_apart = steps > 1 + is_double_spaced

    def is_units(self, row: int) -> bool:
        cells = self.text[row, self.kinds[row] > GAP]
        n_units = sum(bool(_UNIT.fullmatch(cell)) or units.is_common_unit(cell) for cell in cells)
        return 2 * n_units > len(cells)

    def has_sure_unit(self, row: int) -> bool:
        return any(map(_SURE_UNIT.fullmatch, self.text[row]))

    def is_rule(self, row: int) -> bool:
        return re.fullmatch("[-–—=:_ ]{2,}", "".join(self.text[row])) is not None
