"""Learn to balance a pendulum by LSPI from random pushes, and draw the policy and its value.

Run: python -m examples gallery/pendulum_policy (a few seconds)
"""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from examples.gallery._shared import new_figure, save
from occamkit import rl

QUICK = {"max_steps": 300, "resolution": 20}
FORCES = {"−50 N": "#9ec5e1", "0 N": "#f0f0f0", "+50 N": "#f3b583"}
VALUES = {"cmap": colormaps["cividis"].resampled(16)}


def simulated_values(
    pendulum: rl.domains.Pendulum, agent: rl.LSPI, states: np.ndarray
) -> np.ndarray:
    """Return the discounted reward of one run from each state."""
    runs = rl.collect(pendulum, policy=agent, starts=states, max_steps=60, random_state=2)
    # The only reward is a fall's, at the last step.
    discounts = pendulum.discount ** (np.bincount(runs.episodes) - 1)
    return discounts * np.bincount(runs.episodes, runs.rewards)


def main(
    picture_path: str = "pendulum_policy.png", max_steps: int = 3000, resolution: int = 150
) -> None:
    pendulum = rl.domains.Pendulum()
    log = rl.collect(pendulum, episodes=1000, random_state=0)
    agent = rl.LSPI(pendulum.standard_basis(), pendulum.discount).fit(log)
    run = rl.collect(
        pendulum, policy=agent, starts=[[0.35, 0]], max_steps=max_steps, random_state=1
    )
    print(f"Steps of a random episode: {len(log) / 1000:.1f}")
    print(f"Steps balanced, of {max_steps}: {len(run)}")

    plane = np.meshgrid(*np.linspace([-0.8, -2.5], [0.8, 2.5], resolution).T)
    states = np.column_stack([side.ravel() for side in plane])
    actions = {"cmap": ListedColormap([*FORCES.values()]), "vmin": -0.5, "vmax": 2.5}
    maps = {
        "The policy": (agent.predict(states), actions, "force"),
        "LSPI's estimate of its value": (agent.q_values(states).max(axis=1), VALUES, "highest Q"),
        "Its value, by simulation": (
            simulated_values(pendulum, agent, states),
            VALUES,
            "discounted reward; a fall is −1",
        ),
    }

    figure = new_figure(4.2)
    panels, bars = figure.subplots(1, 3, sharey=True), []
    for axes, (title, (heights, colours, name)) in zip(panels, maps.items(), strict=True):
        mesh = axes.pcolormesh(*plane, heights.reshape(plane[0].shape), **colours)
        bars.append(figure.colorbar(mesh, ax=axes, label=name, location="bottom"))
        axes.set(title=title, xlabel="angle from upright (rad)", xticks=[-0.5, 0, 0.5])
    bars[0].set_ticks(range(3), labels=FORCES)
    panels[0].plot(*run.states[:30].T, "k.-", linewidth=0.5, markersize=4)
    panels[0].annotate("start", run.states[0], (5, 3), textcoords="offset points")
    panels[0].set_ylabel("angular velocity (rad/s)")
    save(figure, picture_path)
