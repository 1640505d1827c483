"""A learned hybrid against each of its parts. In the lectures, it beats them all."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

SEEDS = range(3)


def exactly(
    problem: rl.domains.Sorting | rl.domains.Selection, size: tuple[int, ...], n_instances: int
) -> bool:
    heading(f"{type(problem).__name__} at {size}: exact expected operations")
    parts = {name: problem.expected_cost(*size, name) for name in problem.algorithms}
    for name, cost in (parts | {"best possible hybrid": problem.expected_cost(*size)}).items():
        print(f"  {name:<24}{cost:9.1f}")
    learners = [rl.AlgorithmSelector(n_instances=n_instances, random_state=seed) for seed in SEEDS]
    learned = [problem.expected_cost(*size, learner.fit(problem)) for learner in learners]
    print(f"  {'learned, by seed':<24}" + "".join(f"{cost:9.1f}" for cost in learned))
    return goal("worst seed / best part", max(learned) / min(parts.values()), at_most=0.999)


def measured(problem: rl.RecursiveProblem, n_learning: int, n_testing: int) -> bool:
    heading(f"{problem}: operations on {n_testing} fresh instances a seed, ± standard error")
    costs: dict[str, list[np.ndarray]] = {name: [] for name in (*problem.algorithms, "hybrid")}
    for seed in SEEDS:
        hybrid = rl.AlgorithmSelector(
            method="rollout", n_instances=n_learning, n_rounds=2, random_state=seed
        ).fit(problem)
        rng = np.random.default_rng(1000 + seed)
        instances = [problem.sample(rng) for _ in range(n_testing)]
        for name, found in costs.items():
            found.append(problem.costs(instances, hybrid if name == "hybrid" else name))
    ours, margins = np.array(costs.pop("hybrid")), []
    print(f"  {'hybrid':<16}{ours.mean():8.0f} ± {ours.std() / np.sqrt(ours.size):.0f}")
    for name, theirs in costs.items():
        saved = np.array(theirs) - ours
        error = saved.std(ddof=1) / np.sqrt(saved.size)
        margins.append(saved.mean() / error if error else 0.0)
        print(
            f"  {name:<16}{np.mean(theirs):8.0f}   the hybrid saves {saved.mean():.0f} ± "
            f"{error:.0f}; by seed {saved.mean(axis=1).round().tolist()}",
            flush=True,
        )
    return goal("least saving, in standard errors", min(margins), at_least=2)


def run() -> Iterator[bool]:
    yield exactly(rl.domains.Sorting(), (100,), 500)
    yield exactly(rl.domains.Selection(), (100, 50), 2000)
    yield measured(rl.domains.SlidingPuzzle(), 150, 300)
    yield measured(rl.domains.Satisfiability(), 120, 300)
