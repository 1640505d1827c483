"""Solve the recycling robot, and show how far it must look ahead before recharging pays.

Run: python examples/rl/recycling_robot.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

DISCOUNTS = np.linspace(0, 0.95, 39)


def main(picture_path: str = "recycling_robot.png") -> None:
    mdp = rl.domains.RecyclingRobot().mdp
    solution = rl.solve(mdp)
    for state, name in enumerate(mdp.state_names):
        action = mdp.action_names[solution.policy[state]]
        print(f"Battery {name}: {action}, worth {solution.values[state]:.3f}")
    print(f"Reward a step in the long run: {rl.solve(mdp, average=True).values[0]:.3f}")

    solutions = [rl.solve(rl.domains.RecyclingRobot(discount=d).mdp) for d in DISCOUNTS]
    regrets = np.array([one.values[:, None] - one.q_values for one in solutions])
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for state, axes in enumerate(panels):
        for action in np.flatnonzero(mdp.available[state]):
            label = mdp.action_names[action]
            axes.plot(DISCOUNTS, regrets[:, state, action], color=f"C{action}", lw=2, label=label)
        axes.set(title=f"Battery {mdp.state_names[state]}", xlabel="discount")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("value lost by the action")
    panels[1].legend(frameon=False, loc="upper left")
    figure.suptitle("The best policy takes the action that loses nothing")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
