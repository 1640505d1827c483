"""Solve the 4 × 3 grid world, and show how the price of a step changes the best route.

Run: python examples/rl/grid_world.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from occamkit import rl

STEP_REWARDS = {-0.04: "goes round", -0.4: "takes the short cut", -0.01: "takes no risk"}


def draw(axes: Axes, world: rl.domains.GridWorld, solution: rl.Solution) -> None:
    """Colour each cell by its value, and point the way."""
    image = np.full((world.height, world.width), np.nan)
    for (x, y), value, action in zip(world.cells, solution.values, solution.policy, strict=True):
        image[y - 1, x - 1] = value
        if (x, y) in world.exits:
            axes.text(x, y, f"{value:+.0f}", ha="center", va="center", size=16)
        else:
            axes.text(x, y + 0.1, "↑→↓←"[action], ha="center", va="center", size=22)
            axes.text(x, y - 0.3, f"{value:.3f}", ha="center", va="center", size=9)
    colors = colormaps["RdBu"].with_extremes(bad="0.3")
    edges = np.arange(world.width + 1) + 0.5, np.arange(world.height + 1) + 0.5
    axes.pcolormesh(*edges, image, cmap=colors, vmin=-2.5, vmax=2.5, edgecolors="white")
    axes.set_aspect("equal")
    axes.set_axis_off()


def main(picture_path: str = "grid_world.png") -> None:
    mdp = rl.domains.GridWorld().mdp
    for method in rl.METHODS:
        found = rl.solve(mdp, method)
        print(
            f"{method:<27}V(1, 1) = {found.values[0]:.6f} ± {found.error_bound:.0e} "
            f"after {found.iterations} iterations"
        )
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for axes, (reward, habit) in zip(figure.subplots(1, 3), STEP_REWARDS.items(), strict=True):
        world = rl.domains.GridWorld(step_reward=reward)
        draw(axes, world, rl.solve(world.mdp))
        axes.set_title(f"At {reward} a step it {habit}")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
