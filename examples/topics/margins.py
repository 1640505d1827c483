"""Solve the widest margin by Lagrange multipliers, and try each support vector machine.

Run: python examples/topics/margins.py (a few seconds)
"""

import numpy as np
from sklearn.datasets import load_iris

from occamkit import rvm, svm
from occamkit.inference import constrained_optimum


def main() -> None:
    points, signs = np.array([[0, 0], [-1, 1], [2, 1], [3, 3]]), np.array([-1, -1, 1, 1])
    margins = [lambda w, i=i: signs[i] * (points[i] @ w[:2] + w[2]) - 1 for i in range(4)]
    found = constrained_optimum(lambda w: w[:2] @ w[:2] / 2, np.zeros(3), inequalities=margins)
    hard = svm.SVC(C=np.inf, kernel="linear").fit(points, signs)
    print(f"Multipliers of the four margins: {found.inequality_multipliers.round(2)}")
    print(f"The machine keeps points {hard.support_}, with {np.abs(hard.dual_coef_[0]).round(2)}")

    X, y = load_iris(return_X_y=True)
    models = {"nu = 0.3": svm.NuSVC(nu=0.3), "relevance vectors": rvm.RVMClassifier(gamma=0.1)}
    for scheme in ("ovr", "ovr_shifted", "joint", "ovo", "dag", "ecoc"):
        models[scheme] = svm.SVC(C=10, multiclass=scheme)
    print("Accuracy on three species of iris:")
    for name, model in models.items():
        print(f"  {name:<19}{model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]):.2f}")

    for tube in (svm.SVR(epsilon=0.1), svm.SVR(epsilon=0.4), svm.NuSVR(nu=0.2)):
        print(f"{tube} keeps {len(tube.fit(X[:, :3], X[:, 3]).support_)} of 150 rows")


if __name__ == "__main__":
    main()
