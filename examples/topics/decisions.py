"""Go from probabilities to decisions, for a screening test with uneven costs.

Run: python examples/topics/decisions.py (a few seconds)
"""

import numpy as np

from occamkit import decision
from occamkit.linear import GaussianDiscriminant

COSTS = decision.LossMatrix([[0, 1], [20, 0]], classes=["healthy", "ill"])


def main() -> None:
    rng = np.random.default_rng(0)
    labels = np.tile(["healthy", "ill"], 500)
    X = rng.normal(size=(1000, 2)) + 1.5 * (labels == "ill")[:, None]
    models = [GaussianDiscriminant().fit(X[:200, [j]], labels[:200]) for j in range(2)]
    singly = [model.predict_dist(X[200:, [j]]) for j, model in enumerate(models)]
    even = decision.class_priors(labels[:200])
    jointly = decision.combine_independent(singly, training_priors=even)
    rules = {
        "One test, fewest mistakes": decision.decide(singly[0]),
        "Both tests, fewest mistakes": decision.decide(jointly),
        "Both tests, least cost": decision.decide(jointly, COSTS),
        "Both tests, doubts referred": decision.decide(jointly, refer_threshold=0.95),
    }
    for name, made in rules.items():
        cost = decision.mean_cost(made, labels[200:], COSTS, refer_cost=0.2)
        print(f"{name}: costs {cost:.2f} a patient")

    rare = decision.adjust_priors(jointly, {"healthy": 0.99, "ill": 0.01}, training_priors=even)
    print(f"A risk of {jointly.probs[1, 1]:.0%} is {rare.probs[1, 1]:.0%} where 1% are ill")
    usual, odd = decision.novelty_scores(models[0], [[1.0], [9.0]])
    print(f"Novelty of the readings 1 and 9: {usual:.1f} and {odd:.1f} nats")


if __name__ == "__main__":
    main()
