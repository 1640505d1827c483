"""Learn what each cell of Othello is worth, by self-play.

Run: python examples/rl/othello.py [picture.png] (about 10 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"rounds": 1, "games": 60}


def main(picture_path: str = "othello.png", rounds: int = 4, games: int = 200) -> None:
    game, counter = rl.domains.Othello(opening_moves=6), rl.domains.OthelloPlayer(depth=2)
    learned = counter.self_taught(game, rounds=rounds, games=games, random_state=0)
    players = [rl.domains.OthelloPlayer(weights, depth=2) for weights in learned.history]
    won = [100 * np.mean(game.match(each, counter, games, random_state=1) > 0) for each in players]
    print(f"Percent won against disc counting, at first: {won[0]:.0f}")
    print(f"Percent won against disc counting, learned: {won[-1]:.0f}")

    figure = Figure(figsize=(9, 4), layout="constrained")
    curve, board = figure.subplots(1, 2)
    curve.plot(games * np.arange(rounds + 1), won, marker="o")
    curve.set(xlabel="games of self-play", ylabel="games won (%)", ylim=(0, 100))
    curve.set_title("Against disc counting, both two moves deep")
    worth = learned.weights[2:][game.cell_classes()]
    board.imshow(worth, cmap="RdBu", vmin=-1.6 * worth.max(), vmax=1.6 * worth.max())
    for (row, column), value in np.ndenumerate(worth):
        board.text(column, row, f"{value:.1f}", ha="center", va="center", size=8)
    board.set(xticks=[], yticks=[], title="A disc's worth, in discs at the end")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
