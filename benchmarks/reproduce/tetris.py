"""LSPI on 50 games of the hand-coded Tetris player."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

SEEDS = range(4)


def rows_cleared(name: str, player: rl.domains.TetrisPlayer, games: int, seed: int) -> np.ndarray:
    game = rl.domains.Tetris(player.height)
    rows = rl.evaluate(game, player, games, random_state=1000 + seed).returns
    print(f"  {name:<36}{rows.mean():7.0f} ± {rows.std(ddof=1) / np.sqrt(games):.0f}", flush=True)
    return rows


def run() -> Iterator[bool]:
    heading("Tetris, 10 x 20: rows a game ± standard error")
    teacher = rl.domains.TetrisPlayer("hand_coded")
    baseline = rows_cleared("hand-coded", teacher, 400, 0)
    print("  The lectures report about 675 for this player, under rules that they do not give.")
    rows_cleared("the lectures' learned weights", rl.domains.TetrisPlayer("lectures"), 100, 0)
    learned = []
    for seed in SEEDS:
        log = rl.collect(rl.domains.Tetris(), 50, teacher, random_state=seed)
        learned.append(rows_cleared(f"LSPI, seed {seed}", teacher.improved(log), 60, 1 + seed))
    yield goal("learned / hand-coded", np.mean(learned) / baseline.mean(), at_least=1.5)

    heading("Tetris, 10 x 10")
    for name in ("hand_coded", "dellacherie", "bcts"):
        rows_cleared(name, rl.domains.TetrisPlayer(name, height=10), 25, 0)
