"""Search a game's tree, and learn which algorithm to run inside three recursive searches.

Run: python examples/topics/search.py (a few seconds)
"""

import numpy as np

from occamkit import rl


def main() -> None:
    # A position is (stones left, +1 or -1 for whose turn). Whoever takes the last stone wins.
    for stones in (7, 8):
        value, take = rl.alpha_beta(
            (stones, 1),
            depth=stones,
            moves=lambda at: [(n, (at[0] - n, -at[1])) for n in (1, 2, 3) if n <= at[0]],
            value=lambda at: -at[1],
            maximizing=lambda at: at[1] > 0,
        )
        print(
            f"Taking 1 to 3 of {stones} stones: "
            + (f"take {take}" if value > 0 else "no move wins")
        )

    rng = np.random.default_rng(1)
    for problem, method, n_instances in (
        (rl.domains.Selection(max_size=30), "bootstrap", 300),
        (rl.domains.Satisfiability(n_variables=20), "rollout", 30),
        (rl.domains.SlidingPuzzle(max_moves=12), "rollout", 30),
    ):
        selector = rl.AlgorithmSelector(method=method, n_instances=n_instances, random_state=0)
        policies = {name: name for name in problem.algorithms} | {"learned": selector.fit(problem)}
        instances = [problem.sample(rng) for _ in range(30)]
        costs = [f"{name} {problem.costs(instances, p).mean():.0f}" for name, p in policies.items()]
        print(f"{type(problem).__name__}, mean operations: {', '.join(costs)}")


if __name__ == "__main__":
    main()
