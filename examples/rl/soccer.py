"""Learn grid soccer by minimax-Q.

Run: python examples/rl/soccer.py [picture.png] (about 5 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"n_steps": 40_000, "columns": 3}


def main(picture_path: str = "soccer.png", n_steps: int = 1_000_000, columns: int = 5) -> None:
    game = rl.domains.Soccer(columns=columns)
    states, exact = game.states(), rl.solve_game(game.model()).values
    budgets = [n_steps // 30, n_steps // 10, n_steps // 3, n_steps]
    agents = [rl.MinimaxQ(budget, random_state=0).fit(game) for budget in budgets]
    errors = [np.abs(agent.values(states) - exact).mean() for agent in agents]
    for name, player in (("random", None), ("learned", agents[-1])):
        goals = rl.evaluate(game.against(), player, 1000, random_state=1).returns
        print(f"Percent won against random moves, {name}: {100 * np.mean(goals > 0):.0f}")

    figure = Figure(figsize=(9, 4.6), layout="constrained")
    curve, field = figure.subplots(1, 2)
    curve.semilogx(budgets, errors, marker="o")
    curve.set(xlabel="steps of self-play", ylabel="mean error of the values", ylim=0)
    shown = states[(states[:, 2:] == [1, 1, 0]).all(axis=1)]
    shares = agents[-1].predict_proba(shown)
    rows, cols = shown[:, :2].T
    for share, (right, down) in zip(shares.T, [(0, -1), (0, 1), (1, 0), (-1, 0)], strict=False):
        arrows = np.array([cols, rows, right * share, down * share])[:, share > 0.02]
        field.quiver(*arrows, angles="xy", scale_units="xy", scale=2.2, color="C0", width=0.008)
    field.scatter(cols, rows, s=150 * shares[:, 4], color="C0")
    field.text(1, 1, "B", ha="center", va="center", size=20, color="C1")
    field.plot([-0.5, -0.5], [0.5, 2.5], lw=8, color="C2")
    field.set(xlim=(-0.5, columns - 0.5), ylim=(3.5, -0.5), aspect=1, xticks=[], yticks=[])
    field.set_title("A's moves with the ball, towards the green goal")
    field.set_xlabel("length: probability of a move; dot: of standing")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
