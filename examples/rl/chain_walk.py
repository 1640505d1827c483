"""LSPI on a chain of 50 states, beside the exact answer.

Run: python examples/rl/chain_walk.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl


def main(picture_path: str = "chain_walk.png") -> None:
    chain = rl.domains.ChainWalk(50)
    log = rl.collect(chain, episodes=10_000, max_steps=1, random_state=0)
    exact, states = rl.solve(chain.mdp), np.arange(50)

    figure = Figure(figsize=(10, 4), layout="constrained")
    bases = {"Quartic": chain.polynomial_basis(), "Gaussians": chain.gaussian_basis()}
    for axes, (name, basis) in zip(figure.subplots(1, 2, sharey=True), bases.items(), strict=True):
        agent = rl.LSPI(basis, chain.discount).fit(log)
        actions, q_values = agent.predict(states), agent.q_values(states)
        # In a rewarded state, either move is as good.
        wrong = (actions != exact.policy) & ~np.isin(states, (9, 40))
        print(f"{name}: states with the wrong move: {wrong.sum()}")
        axes.plot(states, exact.values, ":", color="0.3", label="optimal value")
        for action, (move, marker) in enumerate((("left", "<"), ("right", ">"))):
            (line,) = axes.plot(states, q_values[:, action], label=f"Q({move})")
            taken = states[actions == action]
            axes.plot(taken, np.full(len(taken), -0.4), marker, ms=4, color=line.get_color())
        axes.set(title=f"{name}: {wrong.sum()} wrong moves", xlabel="state, and the move chosen")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
