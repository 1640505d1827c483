"""Balance a pendulum from a log of random pushes: with three forces, and with any force.

Run: python examples/rl/pendulum.py [picture.png] (about 5 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"max_steps": 200}


def main(picture_path: str = "pendulum.png", max_steps: int = 3000) -> None:
    three, any_force = rl.domains.Pendulum(), rl.domains.Pendulum(continuous=True)
    search = rl.BinaryActionSearch(any_force.standard_basis(), action_range=(-50, 50))
    cases = [("LSPI", three, rl.LSPI(three.standard_basis())), ("Binary search", any_force, search)]
    angles, rates = np.meshgrid(np.linspace(-0.6, 0.6, 101), np.linspace(-2, 2, 101))

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (name, pendulum, agent) in zip(figure.subplots(1, 2), cases, strict=True):
        agent.fit(rl.collect(pendulum, episodes=1000, random_state=0))
        run = rl.collect(pendulum, 1, agent, max_steps=max_steps, random_state=1)
        print(f"{name}: steps balanced {len(run)}")
        actions = agent.predict(np.column_stack([angles.ravel(), rates.ravel()]))
        forces = (50 * (actions - 1) if pendulum is three else actions).reshape(angles.shape)
        mesh = axes.pcolormesh(angles, rates, forces, cmap="coolwarm", vmin=-50, vmax=50)
        axes.plot(*run.states[:200].T, ".", color="k", ms=3)
        axes.set(title=f"{name}, and 200 steps of a run", xlabel="angle (rad)", ylabel="rad/s")
    figure.colorbar(mesh, label="force (N)")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
