"""Swing the acrobot up with SARSA(λ) on Fourier features, and draw the curve and one swing.

Run: python examples/rl/acrobot.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl

QUICK = {"episodes": 20}


def main(picture_path: str = "acrobot.png", episodes: int = 100) -> None:
    acrobot = rl.domains.Acrobot()
    # Every true value is negative, so a start at 0 is optimistic, and explores enough.
    agent = rl.SARSA(
        acrobot.standard_basis(),
        trace_decay=0.9,
        exploration=rl.EpsilonGreedy(0),
        episodes=episodes,
        random_state=0,
    ).fit(acrobot)
    print(f"Median steps in the last ten episodes: {np.median(agent.lengths_[-10:]):.0f}")

    figure = Figure(figsize=(10, 4), layout="constrained")
    curve, swing = figure.subplots(1, 2)
    curve.plot(np.arange(1, episodes + 1), agent.lengths_, ".")
    curve.set(xlabel="episode", ylabel="steps, cut off at 500", title="Learning", ylim=(0, None))
    upper, lower = rl.collect(acrobot, 1, agent, random_state=2).next_states[:, :2].T
    swing.plot(0.2 * np.arange(1, len(upper) + 1), -np.cos(upper) - np.cos(upper + lower))
    swing.axhline(1, color="0.4", ls="--", label="goal")
    swing.set(xlabel="seconds", ylabel="height of the tip, in links", title="One swing")
    swing.legend(frameon=False, loc="center left")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
