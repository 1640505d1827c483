"""See that XOR needs a hidden layer, with any activation that is not linear.

Run: python examples/topics/xor.py (a few seconds)
"""

import numpy as np

from occamkit.mlp import MLPClassifier, SigmoidNetwork


def main() -> None:
    X = np.random.default_rng(0).uniform(-1, 1, size=(400, 2))
    xor = X[:, 0] * X[:, 1] > 0
    model = MLPClassifier(
        (16,), solver="sgd", learning_rate_init=0.3, max_steps=1200, random_state=0
    )
    for activation in ("identity", "logistic", "tanh", "relu"):
        model.set_params(activation=activation).fit(X[:300], xor[:300])
        print(
            f"16 {activation} units get {model.score(X[300:], xor[300:]):.0%} of new points right"
        )

    corners, wanted = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0], [1], [1], [0]]
    for sizes in ([2, 1], [2, 6, 1]):
        network = SigmoidNetwork(sizes, random_state=0).descend(corners, wanted, epochs=3000)
        print(f"Sigmoid layers {sizes} give {network(corners).ravel().round(2)} for 0 1 1 0")


if __name__ == "__main__":
    main()
