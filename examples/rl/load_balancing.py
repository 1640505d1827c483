"""Learn where to send jobs from a log of random choices, and compare with the usual rule.

Run: python examples/rl/load_balancing.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl


def main(picture_path: str = "load_balancing.png") -> None:
    queues = rl.domains.LoadBalancing()
    states = np.arange(queues.n_states)
    log = rl.collect(queues, starts=states.repeat(5000), max_steps=1, random_state=0)
    policies = {
        "Shorter queue": queues.queues.argmin(axis=1),
        "LSPI": rl.LSPI(discount=queues.discount).fit(log).predict(states),
        "Optimal": rl.solve(queues.mdp).policy,
    }

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, (name, policy) in zip(figure.subplots(1, 3), policies.items(), strict=True):
        value = rl.evaluate_policy(queues.mdp, policy).values[0]
        print(f"{name}: value with empty queues {value:.2f}")
        axes.imshow(policy.reshape(6, 6), origin="lower", cmap="Pastel1", vmin=-1, vmax=8)
        for (fast, slow), action in zip(queues.queues, policy, strict=True):
            axes.text(slow, fast, ("fast", "slow")[action], ha="center", va="center", size=9)
        axes.set(title=f"{name}: {value:.2f}", xlabel="slow queue", ylabel="fast queue")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
