"""Rollout classification policy iteration on the pendulum."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl
from occamkit.rvm import RVMClassifier, RVMRegressor
from occamkit.svm import SVC

SVM, RVM = SVC(C=10, gamma=1.0), RVMClassifier(gamma=1.0)
VARIANTS = (
    ("SVM", 20, rl.RCPI(SVM)),
    ("RVM", 20, rl.RCPI(RVM)),
    ("SVM, near support vectors", 5, rl.RCPI(SVM, sampling="support")),
    ("RVM, by advantage", 5, rl.RCPI(RVM, sampling="advantage", regressor=RVMRegressor(gamma=1.0))),
)


def run() -> Iterator[bool]:
    heading("RCPI, pendulum: 2 iterations of 200 states; 5 test episodes of up to 3,000 steps")
    print("  published, for LSPI: about 2,850 steps (Lagoudakis and Parr, 2003)")
    pendulum = rl.domains.Pendulum()
    for name, n_seeds, agent in VARIANTS:
        steps, vectors, second = [], [], 0
        for seed in range(n_seeds):
            agent.set_params(n_iter=2, region=([-1, -2], [1, 2]), random_state=seed).fit(pendulum)
            steps.append(rl.evaluate(pendulum, agent, 5, random_state=1000 + seed).lengths.mean())
            machines = [m for m in agent.policy_.classifiers if not isinstance(m, bool)]
            vectors.append(sum(machine.dual_coef_.size for machine in machines))
            # Only the second iteration's states are directed.
            second += agent.best_iteration_ == 2
        print(
            f"  {name}: mean {np.mean(steps):,.0f} steps, {steps.count(3000)} of {n_seeds} seeds "
            f"never fall, {second} keep the second policy; median {np.median(vectors):.0f} vectors"
        )
        yield goal(f"{name}, median steps", np.median(steps), at_least=3000)
