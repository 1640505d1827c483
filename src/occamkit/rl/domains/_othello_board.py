"""Othello's rules and search, on flat boards with a blocked border of one cell."""

import numpy as np
from numpy.typing import NDArray

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask

Boards = NDArray[np.int8]
BLACK, WHITE, BLOCKED = 1, -1, 2


@compiled()
def _encloses(board: Boards, cell: int, side: int, stride: int) -> bool:
    if board[cell]:
        return False
    for step in (1, stride - 1, stride, stride + 1, -1, 1 - stride, -stride, -1 - stride):
        if board[cell + step] == -side:
            end = cell + 2 * step
            while board[end] == -side:
                end += step
            if board[end] == side:
                return True
    return False


@compiled()
def _place(board: Boards, cell: int, side: int, stride: int) -> None:
    for step in (1, stride - 1, stride, stride + 1, -1, 1 - stride, -stride, -1 - stride):
        end = cell + step
        while board[end] == -side:
            end += step
        if board[end] == side:
            while end != cell:
                end -= step
                board[end] = side


@compiled()
def _next_side(board: Boards, mover: int, stride: int) -> int:
    """Return who moves after `mover`, or 0 if nobody can."""
    for side in (-mover, mover):
        for cell in range(len(board)):
            if _encloses(board, cell, side, stride):
                return side
    return 0


@compiled()
def _lead_in_moves(board: Boards, side: int, stride: int) -> int:
    lead = 0
    for cell in range(len(board)):
        if board[cell] == 0:
            lead += _encloses(board, cell, side, stride)
            lead -= _encloses(board, cell, -side, stride)
    return lead


@compiled(nogil=True)
def mark_legal(boards: Boards, sides: Indices, stride: int, legal: Mask) -> None:
    for i in range(len(boards)):
        board = boards[i]
        for cell in range(len(board)):
            legal[i, cell] = sides[i] != 0 and _encloses(board, cell, sides[i], stride)


@compiled(nogil=True)
def play(boards: Boards, sides: Indices, cells: Indices, stride: int, leads: Array) -> None:
    """Make legal moves, updating `boards` and `sides`; fill in each mover's lead in moves."""
    for i in range(len(boards)):
        _place(boards[i], cells[i], sides[i], stride)
        leads[i] = _lead_in_moves(boards[i], sides[i], stride)
        sides[i] = _next_side(boards[i], sides[i], stride)


@compiled(nogil=True)
def search(
    root: Boards,
    side: int,
    stride: int,
    bias: float,
    mobility: float,
    worth: Array,
    boards: Boards,
    path: Indices,
    bounds: Array,
) -> tuple[int, float]:
    """Return the best cell and its minimax value to `side`, by alpha-beta.

    A position at the depth limit is worth bias + mobility * (lead in moves) + the `worth` of
    its own cells less the other's, to the side that just moved. A finished game is worth its
    disc difference.

    The last three arrays are the stack, since numba cannot cache recursion safely. They have a
    row for each level and one more: the board; the side and its next cell to try; and the
    values that this side and the other one are sure of.
    """
    n, depth = len(root), len(boards) - 1
    level, best = 0, -1
    for cell in range(n):
        boards[0, cell] = root[cell]
    path[0, 0], path[0, 1] = side, 0
    bounds[0, 0] = bounds[0, 1] = -np.inf
    while True:
        board, mover = boards[level], path[level, 0]
        move = n if bounds[level, 0] >= -bounds[level, 1] else path[level, 1]
        while move < n and not _encloses(board, move, mover, stride):
            move += 1
        if move < n:
            path[level, 1] = move + 1
            child = boards[level + 1]
            for cell in range(n):
                child[cell] = board[cell]
            _place(child, move, mover, stride)
            following = _next_side(child, mover, stride)
            if following and level + 1 < depth:
                own = int(following != mover)
                path[level + 1, 0], path[level + 1, 1] = following, 0
                bounds[level + 1, 0] = bounds[level, own]
                bounds[level + 1, 1] = bounds[level, 1 - own]
                level += 1
                continue
            value = 0.0
            for cell in range(n):
                if child[cell] != BLOCKED:
                    value += mover * child[cell] * (worth[cell] if following else 1.0)
            if following:
                value += bias
                if mobility:
                    value += mobility * _lead_in_moves(child, mover, stride)
        elif level:
            value = bounds[level, 0] * mover * path[level - 1, 0]
            level -= 1
        else:
            return best, bounds[0, 0]
        if value > bounds[level, 0]:
            bounds[level, 0] = value
            if level == 0:
                best = path[0, 1] - 1
