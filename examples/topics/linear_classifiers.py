"""Classify irises by discriminants, by class densities and by logistic regression.

Run: python examples/topics/linear_classifiers.py (a few seconds)
"""

import numpy as np
from sklearn.datasets import load_iris

from occamkit import linear


def main() -> None:
    X, y = load_iris(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    models = {
        "least squares": linear.LeastSquaresClassifier(),
        "adaline": linear.Perceptron("adaline"),
        "Fisher": linear.FisherDiscriminant(),
        "shared covariance": linear.GaussianDiscriminant("shared"),
        "a covariance a class": linear.GaussianDiscriminant("full"),
        "naive Bayes": linear.NaiveBayes(),
        "softmax, by Newton": linear.LogisticRegression(solver="newton-cholesky"),
        "softmax, row by row": linear.LogisticRegression(solver="sgd", random_state=0),
        "Bayesian softmax": linear.BayesianLogisticRegression(),
    }
    print("Accuracy on held-out flowers:")
    for name, model in models.items():
        print(f"  {name:<22}{model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]):.2f}")
    passes = linear.Perceptron("perceptron").fit(X, y == 0).n_iter_
    print(f"The perceptron parts the first species from the rest in {passes} passes")

    X, y = X[50:], y[50:]
    directions = {
        "the line between the means": linear.mean_difference_direction(X, y),
        "Fisher's direction": linear.FisherDiscriminant().fit(X, y).scalings_,
        "least squares on coded targets": linear.LeastSquares()
        .fit(X, np.where(y == 1, 2, -2))
        .coef_,
    }
    for name, direction in directions.items():
        print(f"Fisher's criterion along {name}: {linear.fisher_criterion(X, y, direction):.2f}")


if __name__ == "__main__":
    main()
