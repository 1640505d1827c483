"""Learn to ride to a goal 1 km away, from random rides that each last a fifth of a second.

Run: python examples/rl/bicycle.py [picture.png] (about 10 seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"max_steps": 1500}


def main(picture_path: str = "bicycle.png", max_steps: int = 72_000) -> None:
    bicycle = rl.domains.Bicycle()
    starts = bicycle.varied_starts(5000, random_state=0)
    log = rl.collect(bicycle, starts=starts, max_steps=20, random_state=1)
    agent = rl.LSPI(bicycle.standard_basis(), bicycle.discount).fit(log)
    rides = rl.collect(bicycle, 3, agent, max_steps=max_steps, random_state=2)

    figure = Figure(figsize=(10, 4), layout="constrained")
    close, whole = figure.subplots(1, 2, width_ratios=(1, 2))
    for episode in range(3):
        ride = rides.next_states[rides.episodes == episode]
        print(f"{len(ride)} steps; metres from the goal: {bicycle.distance(ride)[-1]:.0f}")
        close.plot(np.degrees(ride[:500, 2]), lw=0.8)
        whole.plot(*ride[:, 5:].T)
    whole.plot(1000, 0, "k*", ms=12)
    close.set(title="The first 5 seconds", xlabel="step", ylabel="tilt (°)")
    whole.set(title="Three rides to the goal", xlabel="east (m)", ylabel="north (m)")
    whole.set_aspect("equal", adjustable="datalim")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
