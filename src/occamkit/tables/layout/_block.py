"""The rule that finds a table among other rows.

The table is the largest block of rows that agree in their number of fields and in which columns
hold values. Its names are the row above it that has words over those values.
"""

import re

import numpy as np
import polars as pl

from occamkit._types import Indices
from occamkit.tables.layout._rows import CODE, VALUE, WORD, Rows


class Block:
    """The table among rows `start` to `stop`: rows `first` to `last`, under the row of `names`.

    width, columns : the usual row's number of fields, and (m,) the columns that it mostly fills.
    n_values, n_clashes : (n,) a row's values, and its words, in the columns that hold values.
    """

    def __init__(self, rows: Rows, start: int, stop: int) -> None:
        self.rows, self.stop = rows, stop
        inside = np.isin(np.arange(len(rows.lines)), np.arange(start, stop))
        weights = self._learn_usual_row(inside)
        holds = self.n_values > 0 if self.has_values else self.coverage > 0.5
        is_lone = rows.is_apart & (rows.counts == 1) & (self.columns.sum() > 2)
        agrees = inside & self.fits & holds & (self.n_clashes == 0) & ~(self.is_remark | is_lone)
        self.agreeing = np.flatnonzero(agrees)
        self.names: int | None = start
        self.first, self.last, self.size = start + 1, stop - 1, 0
        if not agrees.any():
            return
        heads = self._find_heads(inside)
        pieces = np.split(self.agreeing, self._find_cuts(heads))
        best = max(reversed(range(len(pieces))), key=lambda i: weights[pieces[i]].sum())
        piece, top = pieces[best], pieces[best - 1][-1] + 1 if best else start
        if best + 1 < len(pieces):
            self.stop = heads[heads > piece[-1]][0]
        self.take_names(self._choose_names(heads[(top <= heads) & (heads < piece[0])], piece))
        self.first = piece[0] if self.names is None else self.first
        self.last = self._find_last(piece[-1])
        self.size = rows.counts[self.first : self.last + 1].sum()

    @property
    def top(self) -> int:
        return self.first if self.names is None else self.names

    def take_names(self, row: int | None) -> None:
        """Start the data below the names, and below any rules, units and other rows of words."""
        self.names, self.first = row, 0 if row is None else row + 1
        while row is not None and self.first < self.stop - 1:
            if not (self.rows.is_rule(self.first) or self._is_heading(self.first)):
                break
            self.first += 1

    def _learn_usual_row(self, inside: np.ndarray) -> np.ndarray:
        """Compare each row with the usual one. Return how much each counts as part of a table."""
        rows, kinds, counts = self.rows, self.rows.kinds, self.rows.counts
        has_number = (kinds >= CODE).any(axis=1)
        fuller = np.flatnonzero(inside & has_number & (counts > 2))
        is_preamble = rows.is_setting & (np.arange(len(counts)) < fuller[:-1].max(initial=0))
        weights = inside * np.where(has_number, 1, 0.2) * np.where(counts > 1, 1, 0.1)
        weights *= np.where(rows.is_comment, 1e-6, 1) * np.where(is_preamble, 0.01, 1)
        self.width = int(np.bincount(rows.widths, weights).argmax())
        wide = weights * (rows.widths == self.width)
        shares = np.cumsum(np.bincount(counts, wide * np.maximum(counts, 1)))
        usual = np.flatnonzero(
            (wide > 0) & (counts > np.argmax(2 * shares >= shares[-1]) / 2 - 0.5)
        )
        usual = usual[~is_preamble[usual]] if (~is_preamble[usual]).any() else usual
        n_filled = rows.filled[usual].sum(axis=0)
        self.columns = 2 * n_filled >= max(n_filled.max(), 1)
        # The first rows may be titles and names, whose words must not outvote a short table.
        body = kinds[usual[(len(usual) + 1) // 3 :]]
        words, codes, values = ((body == kind).sum(axis=0) for kind in (WORD, CODE, VALUE))
        self.numeric = codes + values >= np.where(words > 2, 2 * words, np.maximum(words, 1))
        self.has_values = bool(self.numeric.any())
        clashes = self.numeric & ((kinds == WORD) | ((kinds == CODE) & (values > codes)))
        self.n_clashes = clashes.sum(axis=1)
        self.n_values = (self.numeric & (kinds >= CODE) & ~clashes).sum(axis=1)
        self.coverage = rows.filled[:, self.columns].sum(axis=1) / max(self.columns.sum(), 1)
        # Empty fields at the end of a row may come and go.
        positions = np.array(rows.columns, dtype=int)
        reaches = rows.widths > positions[self.columns].max(initial=0)
        self.fits = reaches & ~rows.filled[:, positions >= self.width].any(axis=1)
        self.is_remark = rows.is_remark & (2 * rows.is_remark[usual].sum() < len(usual))
        return weights * counts

    def _find_heads(self, inside: np.ndarray) -> Indices:
        """Return the rows that could be names: words over values, in most of the columns."""
        rows, n_columns = self.rows, self.columns.sum()
        is_wide = rows.counts >= max(n_columns / 2, min(n_columns, 2))
        left = self.columns.argmax()
        is_indented = ~rows.filled[:, left] & (self.n_clashes == self.numeric[left + 1 :].sum())
        could = inside & (self.n_clashes > 0) & (is_wide | is_indented)
        # R gives its row names no name, and gnuplot puts a # before the names.
        is_hashed = rows.widths == self.width + (rows.text[:, 0] == "#")
        fits = np.where(rows.is_comment, is_hashed, self.fits | (rows.widths == self.width - 1))
        # Names with the wrong number of fields are better than none: they give the right error.
        return np.flatnonzero(could & (fits if (could & fits).any() else ~rows.is_comment))

    def _find_cuts(self, heads: Indices) -> list[int]:
        """Return where, among the agreeing rows, other names start a new block."""
        rows, cuts, seen = self.rows, set(), set[tuple[str, ...]]()
        for head in heads:
            before, text = int(np.searchsorted(self.agreeing, head)), tuple(rows.text[head])
            is_new = text not in seen and 0 < before < len(self.agreeing)
            if (
                is_new
                and self.coverage[head] == 1
                and not (self.n_values[head] or self._recurs(head))
            ):
                is_apart = rows.is_apart[head] or not self.n_values[head - 1]
                ends_settings = rows.is_setting[self.agreeing[:before]].all() and (
                    is_apart or not seen
                )
                if ends_settings or (is_apart and self._is_heading(head)):
                    cuts.add(before)
            seen.add(text)
        return sorted(cuts)

    def _choose_names(self, heads: Indices, piece: Indices) -> int | None:
        rows, first, paragraphs = self.rows, int(piece[0]), np.cumsum(self.rows.is_apart)
        if not self.has_values:
            # Among words alone, the names open the first paragraph that fills every column.
            piece = piece[~rows.is_comment[piece]] if self.width == 1 else piece
            fullest = max(piece, key=self.coverage.__getitem__, default=first)
            first = int(min(piece[paragraphs[piece] == paragraphs[fullest]], default=first))
            is_short = first and 1 < rows.widths[first - 1] == self.width - 1
            return first - bool(
                is_short and not (rows.is_apart[first] or rows.is_comment[first - 1])
            )

        def is_whole(row: int) -> bool:
            names = rows.text[row, self.columns]
            return all(names) and len(set(names)) == len(names)

        def merit(row: int) -> tuple[int, ...]:
            is_units = (row - 1 in heads and not rows.is_apart[row]) and (
                rows.is_units(row)
                or (rows.has_sure_unit(row) and is_whole(row - 1) and not rows.is_setting[row - 1])
            )
            # A row with one word among labels is more likely data with a slip than names.
            nearness = row if self._is_heading(row) else -row
            flaws = is_units or rows.is_rule(row), rows.is_comment[row], self.n_values[row] > 0
            return *(not flaw for flaw in flaws), paragraphs[row], is_whole(row), nearness

        best = max(heads.tolist(), key=merit, default=None)
        if best is None or (rows.is_apart[first] and self.coverage[best] < self.coverage[first]):
            return first if self._has_numbers_for_names(first) else best
        # The columns of labels may have their names a row lower, where there are no values.
        fills_gap = ((rows.kinds[best + 1] == WORD) & ~rows.filled[best]).any()
        has_none = self.fits[best + 1] and not (rows.kinds[best + 1, self.numeric] > 0).any()
        return best + bool(fills_gap and has_none and not self._recurs(best + 1))

    def _has_numbers_for_names(self, row: int) -> bool:
        """Tell names such as `site,400,410` or `0,1,2` from a first row of data."""
        kinds = self.rows.kinds[row]
        numbers = pl.Series(self.rows.text[row, kinds == VALUE].tolist(), dtype=pl.String)
        values = numbers.str.replace(",", ".").cast(float, strict=False).to_numpy()
        values = values.clip(-1e300, 1e300)
        steps = np.diff(values)
        if len(steps) and values[0] in (0, 1) and (steps == 1).all():
            return True
        is_scale = abs(np.sign(steps).sum()) == max(len(steps), 2) or not (values % 1 > 0).any()
        return bool(is_scale and WORD in kinds and not self._recurs(row))

    def _find_last(self, last: int) -> int:
        """Go on past the last row that agrees, over rows that may be data with gaps or slips."""
        rows, named = self.rows, self.columns | self.rows.filled[self.top]
        for row in range(last + 1, self.stop):
            is_full = self.fits[row] and self.coverage[row] > 2 / 3
            is_lone = rows.counts[row] == 1 and named.sum() > 1
            if self.n_clashes[row] or not self.fits[row]:
                is_words = self._is_heading(row) or (self.fits[row] and not is_full)
                is_words = is_words or (is_lone and " " in rows.openings[row])
                ends = rows.is_apart[row] and not is_full if self.n_values[row] else is_words
                ends = ends or (
                    rows.is_apart[row] and not (self.n_values[row] or self._recurs(row))
                )
            else:
                opens_with_value = rows.kinds[row, named.argmax()] > WORD
                ends = (
                    rows.is_apart[row] and is_lone and not (opens_with_value or self._recurs(row))
                )
            if (
                ends
                or self.is_remark[row]
                or (rows.counts[row] and not named[rows.filled[row]].any())
            ):
                return last
            # A lone word is data, unless remarks follow it.
            last = row if self.n_values[row] or not is_lone or self._recurs(row) else last
        return self.stop - 1

    def _is_heading(self, row: int) -> bool:
        """Tell whether a row has words for all its values, and is not data with a slip in it."""
        if self.n_values[row] or not self.n_clashes[row] or self._recurs(row):
            return False
        return self.n_clashes[row] > 1 or self.rows.is_units(row)

    def _recurs(self, row: int) -> bool:
        """Tell whether one of a row's words is in its column's data too, but for its digits."""
        others = self.agreeing[self.agreeing != row][-50:]
        return any(
            re.sub(r"\d+", "0", self.rows.text[row, at]) == re.sub(r"\d+", "0", cell)
            for at in np.flatnonzero((self.rows.kinds[row] == WORD) & ~self.numeric)[:20]
            for cell in self.rows.text[others, at]
        )
