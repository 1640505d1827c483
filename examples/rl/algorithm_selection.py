"""Learn a sort that beats its three parts.

Run: python examples/rl/algorithm_selection.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit import rl


def main(picture_path: str = "algorithm_selection.png") -> None:
    problem = rl.domains.Sorting(max_size=100)
    hybrid = rl.AlgorithmSelector(random_state=0).fit(problem)
    print(problem.solve(["pear", "fig", "apple"], hybrid))
    print(f"Operations to sort 100, quicksort: {problem.expected_cost(100, 'quicksort'):.0f}")
    print(f"Operations to sort 100, learned: {problem.expected_cost(100, hybrid):.0f}")

    figure = Figure(figsize=(7, 5), layout="constrained")
    costs, choices = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    sizes = np.arange(2, 101)
    for name, policy in ({name: name for name in problem.algorithms} | {"learned": hybrid}).items():
        costs.plot(sizes[::7], [problem.expected_cost(n, policy) for n in sizes[::7]], label=name)
    costs.set(ylabel="expected operations")
    costs.legend(frameon=False)
    choices.plot(sizes, hybrid.predict(sizes[:, None]), ".", color="C3")
    choices.set_yticks(range(3), hybrid.algorithms_)
    choices.set(xlabel="items", ylim=(-0.5, 2.5), title="The learned choice")
    figure.savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
