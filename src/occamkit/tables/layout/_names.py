"""One distinct name for each column, from the rows of the header."""

from collections import Counter

import numpy as np

from occamkit.tables._raw import RawTable
from occamkit.tables._text import quoted, tidy_name
from occamkit.tables.layout._block import Block
from occamkit.tables.layout._pages import Pages, cell_name, is_filled
from occamkit.tables.layout._rows import WORD


def read_header(block: Block, separator: str | None) -> tuple[dict[str, str], int]:
    """Return the name at each position, "" where there is none, and the header's first row."""
    rows, top, data = block.rows, block.top, slice(block.first, block.last + 1)
    if block.names is None:
        return {at: "" for at in rows.columns if int(at) < block.width}, top

    def cells(row: int) -> list[str]:
        return [tidy_name(cell) for cell in rows.page.row(row)[-len(rows.columns) :]]

    names, width, labels = cells(top), rows.widths[top], rows.text[data, 0]
    # With commas, an extra field is a row name only in quotes: it may be a decimal comma.
    has_row_names = len(set(labels)) == len(labels) and (
        separator != "," or rows.quoted[data].all()
    )
    has_last_field = rows.filled[data][:, np.array(rows.columns) == str(width)].any()
    if names[0] == "#" and width > block.width:
        names, width = [*names[1:], ""], width - 1
    elif has_row_names and width == block.width - 1 and has_last_field:
        names, width = ["", *names[:-1]], width + 1
    # A row just above fills gaps, and tells repeated names apart by the last word at their left.
    while top and rows.counts[top - 1] and block.fits[top - 1] and not rows.is_apart[top]:
        repeats, above, joined = len(set(names) - {""}) < sum(map(bool, names)), "", []
        for at, (name, cell) in enumerate(zip(names, cells(top - 1), strict=True)):
            above = cell or above
            if not name:
                name = cell * bool(block.columns[at] and rows.kinds[top - 1, at] == WORD)
            joined.append(
                f"{above} {name}".strip() if repeats and name not in ("", above) else name
            )
        is_title = rows.counts[top - 1] == 1 and rows.filled[top - 1, block.columns.argmax()]
        if joined == names or is_title or rows.is_remark[top - 1]:
            break
        names, top = joined, top - 1
    named = zip(rows.columns, names, strict=True)
    return {at: name for at, name in named if name or int(at) < width}, top


def name_columns(body: Pages, names: dict[str, str], block: Block, raw: RawTable) -> dict[str, str]:
    """Return each column's position by a name of its own."""
    positions: dict[str, str] = {}
    totals, seen = Counter(names.values()), Counter[str]()
    for (at, name), is_usual in zip(names.items(), block.columns, strict=False):
        number = int(at) + 1
        if not name:
            if not any(is_filled(page[at]).any() for page in body.read([at])):
                continue
            if not is_usual and positions and str(number - 2) not in positions.values():
                raw.note(f"Skipped column {cell_name(1, number)[:-1]}, beside the table.")
                continue
            name = f"column_{number}"
            raw.note(f"Column {number} has no name, so it is called {name!r}.")
        elif totals[name] > 1:
            seen[name] += 1
            raw.note(f"The name {quoted(name)} is repeated, so (1), (2) and so on were added.")
            name = f"{name} ({seen[name]})"
        while name in positions or (name in totals and name != names[at]):
            name += "_"
        positions[name] = at
    return positions
