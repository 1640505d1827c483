"""Learn Tetris from the games of a hand-coded player.

Run: python examples/rl/tetris.py [picture.png] (about 15 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"height": 8, "games": 60}


def main(picture_path: str = "tetris.png", height: int = 20, games: int = 50) -> None:
    game, teacher = rl.domains.Tetris(height), rl.domains.TetrisPlayer("hand_coded", height)
    learned = teacher.improved(rl.collect(game, games, teacher, random_state=0))
    players = [rl.domains.TetrisPlayer(weights, height) for weights in learned.history]
    rows = np.array([rl.evaluate(game, each, games, random_state=1).returns for each in players])
    print(f"Rows a game, hand-coded: {rows[0].mean():.0f}")
    print(f"Rows a game, learned: {rows[-1].mean():.0f}")

    figure = Figure(figsize=(8, 4), layout="constrained")
    curve, board = figure.subplots(1, 2, width_ratios=(3, 1))
    errors = rows.std(axis=1, ddof=1) / np.sqrt(games)
    curve.errorbar(range(len(rows)), rows.mean(axis=1), errors, marker="o", capsize=3)
    curve.set(xlabel="LSPI iteration (0 is the hand-coded player)", xticks=range(len(rows)))
    curve.set(ylabel="rows a game ± standard error", ylim=0, title=f"Learning from {games} games")
    state = rl.evaluate(game, learned, 1, max_steps=150, random_state=2).final_states[0]
    board.pcolormesh(state[:-1].reshape(height, -1), cmap="Blues", vmax=1.4, edgecolors="0.9")
    board.set(aspect=1, xticks=[], yticks=[], title="Its board")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
