"""Search in a game of alternating moves."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from occamkit._checks import check_count
from occamkit.errors import InputError


def alpha_beta(
    position: Any,
    depth: int,
    *,
    moves: Callable[[Any], Iterable[tuple[Any, Any]]],
    value: Callable[[Any], float],
    maximizing: Callable[[Any], bool],
) -> tuple[float, Any]:
    """Return the minimax value, `depth` moves deep, and the first best move (None at an end).

    moves : gives the pairs (move, next position), and none once the game is over.
    value : what a position is worth to the maximiser, at an end or at the depth limit.
    maximizing : whether it is the maximiser's turn. A player may move twice in a row.
    """
    check_count(minimum=0, depth=depth)

    def visit(position: Any, depth: int, alpha: float, beta: float) -> tuple[float, Any]:
        best: tuple[float, Any] | None = None
        up = depth and maximizing(position)
        for move, following in moves(position) if depth else ():
            worth = visit(following, depth - 1, alpha, beta)[0]
            if best is None or (worth > best[0] if up else worth < best[0]):
                best = worth, move
            alpha, beta = (max(alpha, worth), beta) if up else (alpha, min(beta, worth))
            if alpha >= beta:
                break
        if best is None:
            best = value(position), None
            if math.isnan(best[0]):
                raise InputError(f"value returned NaN for {position!r:.80}. Return a number.")
        return best

    return visit(position, depth, -math.inf, math.inf)
