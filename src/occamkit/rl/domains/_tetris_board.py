"""Dropping a piece and describing the result. Bit r of a column's integer is row r, from below."""

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask

PIECES = "OISZTJL"
_DRAWINGS = ("XX XX", "XXXX", ".XX XX.", "XX. .XX", "XXX .X.", "X.. XXX", "..X XXX")
N_LECTURE_FEATURES, N_FEATURES = 10, 18


def _tabulate_shapes() -> Indices:
    """Return the columns of each piece's distinct rotations, shape (7, 4, 4), padded with 0."""
    shapes = np.zeros((len(PIECES), 4, 4), dtype=np.int64)
    for piece, drawing in enumerate(_DRAWINGS):
        cells = np.array([[mark == "X" for mark in row] for row in drawing.split()])
        for rotation in range(4):
            turned = np.rot90(cells, -rotation)
            if rotation and np.array_equal(turned, cells):
                break
            shapes[piece, rotation, : turned.shape[1]] = 2 ** np.arange(len(turned))[::-1] @ turned
    return shapes


_SHAPES = _tabulate_shapes()


@compiled()
def _count(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@compiled()
def _fill_down(bits: int) -> int:
    for shift in (1, 2, 4, 8, 16, 32):
        bits |= bits >> shift
    return bits


@compiled()
def _outline(columns: Indices) -> tuple[int, int, float, int]:
    """Return the greatest height, the holes, the mean height and the sum of the steps."""
    greatest = holes = total = steps = previous = 0
    for c in range(len(columns)):
        top = _count(_fill_down(columns[c]))
        greatest = max(greatest, top)
        holes += top - _count(columns[c])
        total += top
        if c:
            steps += abs(top - previous)
        previous = top
    return greatest, holes, total / len(columns), steps


@compiled()
def _texture(columns: Indices, height: int) -> tuple[int, int, int, int, int]:
    """Return the changes along rows and columns, wells, cells above holes and rows with holes."""
    wall = (1 << height) - 1
    width = len(columns)
    along_rows = _count(columns[width - 1] ^ wall)
    along_columns = wells = buried = holed_rows = 0
    for c in range(width):
        column = columns[c]
        left = columns[c - 1] if c else wall
        right = columns[c + 1] if c + 1 < width else wall
        along_rows += _count(column ^ left)
        along_columns += _count(column ^ (column << 1 | 1))
        well = left & right & ~column
        while well:
            wells += _count(well)
            well = well >> 1 & ~column
        holed_rows |= _fill_down(column) & ~column
        # Adding 1 carries through, and so clears, the cells that stand on the floor.
        buried += _count(column & (column + 1))
    return along_rows, along_columns, wells, buried, _count(holed_rows)


@compiled(nogil=True)
def drop(
    boards: Indices,
    pieces: Indices,
    actions: Indices,
    height: int,
    legal: Mask,
    results: Indices,
    features: Array,
) -> None:
    """Try `actions` (n, k) on `boards` (n, width), filling in the last three arrays.

    legal : (n, k), False on entry.
    results : (n, width), the board after each row's last legal action.
    features : (n, k, m), with m = 0, N_LECTURE_FEATURES or N_FEATURES.
    """
    width = boards.shape[1]
    for i in range(len(boards)):
        before, after = _outline(boards[i]), results[i]
        for k in range(actions.shape[1]):
            piece, rotation, left = pieces[i], actions[i, k] // width, actions[i, k] % width
            span = rows = landing = 0
            while span < 4 and _SHAPES[piece, rotation, span] and left + span < width:
                part = _SHAPES[piece, rotation, span]
                gap = _count((part & -part) - 1)
                landing = max(landing, _count(_fill_down(boards[i, left + span])) - gap)
                rows |= part
                span += 1
            overhangs = span < 4 and _SHAPES[piece, rotation, span] != 0
            if span == 0 or overhangs or landing + _count(rows) > height:
                continue
            legal[i, k] = True
            if features.shape[2] == 0:
                continue

            full = -1
            for c in range(width):
                after[c] = boards[i, c]
                if left <= c < left + span:
                    after[c] |= _SHAPES[piece, rotation, c - left] << landing
                full &= after[c]
            cleared, eroded = _count(full), 0
            for c in range(span):
                eroded += _count(_SHAPES[piece, rotation, c] << landing & full)
            while full:
                below = (full & -full) - 1
                for c in range(width):
                    after[c] = after[c] & below | after[c] >> 1 & ~below
                full = full >> 1 & ~below

            greatest, holes, mean, steps = _outline(after)
            features[i, k, 0], features[i, k, 1] = 1, cleared
            features[i, k, 2], features[i, k, 3] = before[0], greatest - before[0]
            features[i, k, 4], features[i, k, 5] = before[1], holes - before[1]
            features[i, k, 6], features[i, k, 7] = before[2], mean - before[2]
            features[i, k, 8], features[i, k, 9] = before[3], steps - before[3]
            if features.shape[2] == N_FEATURES:
                features[i, k, 10] = landing + (_count(rows) - 1) / 2
                features[i, k, 11] = cleared * eroded
                texture = _texture(after, height)
                features[i, k, 14] = holes
                for j, place in enumerate((12, 13, 15, 16, 17)):
                    features[i, k, place] = texture[j]
