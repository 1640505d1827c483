"""Balance the pendulum with policies that are an SVM and an RVM, and draw them.

Run: python examples/rl/rollouts.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from occamkit import rl
from occamkit.rvm import RVMClassifier, RVMRegressor
from occamkit.svm import SVC

QUICK = {"test_steps": 100}
REGION = ([-1, -2], [1, 2])
FORCES = {"-50 N": "#9ecae1", "0 N": "#f0f0f0", "+50 N": "#fdae6b"}


def main(picture_path: str = "rollouts.png", test_steps: int = 3000) -> None:
    pendulum = rl.domains.Pendulum()
    agents = {
        "SVM, directed by support vectors": rl.RCPI(SVC(C=10, gamma=1.0), sampling="support"),
        "RVM, directed by the advantage": rl.RCPI(
            RVMClassifier(gamma=1.0), sampling="advantage", regressor=RVMRegressor(gamma=1.0)
        ),
    }
    angle, rate = np.meshgrid(*np.linspace(*REGION, 150).T)
    grid = np.column_stack([angle.ravel(), rate.ravel()])
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (name, agent) in zip(figure.subplots(1, 2), agents.items(), strict=True):
        agent.set_params(region=REGION, n_iter=2, random_state=0).fit(pendulum)
        result = rl.evaluate(pendulum, agent, 20, max_steps=test_steps, random_state=1)
        print(f"{name}, mean steps balanced: {result.lengths.mean():.0f}")
        actions = agent.predict(grid).reshape(angle.shape)
        colors = ListedColormap([*FORCES.values()])
        axes.pcolormesh(angle, rate, actions, cmap=colors, vmin=0, vmax=2)
        states = agent.states_[agent.best_iteration_ - 1]
        (dots,) = axes.plot(*states.T, "k.", ms=3, label="rollout states")
        axes.set(xlabel="angle (rad)", ylabel="rate (rad/s)", title=name)
    patches = [Patch(color=color, label=name) for name, color in FORCES.items()]
    figure.legend(handles=[*patches, dots], loc="outside right upper", frameon=False)
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
