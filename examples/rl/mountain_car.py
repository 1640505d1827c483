"""Drive the mountain car with SARSA(λ) on tiles, and draw the learning curve and the policy.

Run: python examples/rl/mountain_car.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from occamkit import rl

QUICK = {"episodes": 60}
ACTIONS = {"push left": "#9ecae1", "coast": "#f0f0f0", "push right": "#fdae6b"}


def main(picture_path: str = "mountain_car.png", episodes: int = 300) -> None:
    car = rl.domains.MountainCar()
    agent = rl.SARSA(rl.TileCoding(), trace_decay=0.9, episodes=episodes, random_state=0).fit(car)
    steps = rl.evaluate(car, agent, episodes=100, random_state=1).lengths
    print(f"Mean steps to the goal: {steps.mean():.0f}")

    figure = Figure(figsize=(10, 4), layout="constrained")
    curve, plane = figure.subplots(1, 2)
    curve.plot(np.arange(1, episodes + 1), agent.lengths_, ".", ms=4)
    curve.set(xlabel="episode", ylabel="steps, cut off at 200", title="Learning")
    x, v = np.meshgrid(*np.linspace(car.low, car.high, 150).T)
    actions = agent.predict(np.column_stack([x.ravel(), v.ravel()])).reshape(x.shape)
    plane.pcolormesh(x, v, actions, cmap=ListedColormap([*ACTIONS.values()]), vmin=0, vmax=2)
    drive = rl.collect(car, policy=agent, starts=[[-0.5, 0]]).states
    (line,) = plane.plot(*drive.T, "k", label="one drive")
    plane.set(xlabel="position", ylabel="velocity", title="Policy")
    patches = [Patch(color=color, label=name) for name, color in ACTIONS.items()]
    figure.legend(handles=[*patches, line], loc="outside right upper", frameon=False)
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
