"""Single estimators on classic data sets, beside the figures known for them."""

import json
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import DATA, goal, heading
from occamkit import basis, decision, gp, linear, rvm, svm

# A polynomial's degree, and the worst coefficient's correct digits by centred and scaled QR.
_NIST = {
    "Filip": (10, 7.1),
    "Longley": (1, 14.3),
    "Norris": (1, 12.8),
    "Pontius": (2, 12.1),
    "Wampler1": (5, 9.5),
    "Wampler2": (5, 14.1),
    "Wampler3": (5, 9.4),
    "Wampler4": (5, 7.9),
    "NoInt1": (1, 14.7),
    "NoInt2": (1, 14.7),
}


def run() -> Iterator[bool]:
    yield from certified_digits()
    sparse_machines("synth", gamma=4, standardise=False)
    sparse_machines("pima", gamma=0.05, standardise=True)
    yield from screening_costs()
    penguin_species()


def certified_digits() -> Iterator[bool]:
    heading("NIST: correct digits of LeastSquares' worst coefficient, within one of a scaled QR's")
    certified = json.loads((DATA / "nist" / "certified.json").read_text())
    for name, (degree, digits) in _NIST.items():
        table = np.loadtxt(DATA / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
        X = basis.Polynomial(degree).fit_transform(table[:, :-1])
        model = linear.LeastSquares(fit_intercept="NoInt" not in name).fit(X, table[:, -1])
        truth = np.array(certified[name]["estimate"], dtype=float)
        error = np.abs(np.append(model.intercept_, model.coef_)[-len(truth) :] / truth - 1).max()
        yield goal(name, -np.log10(max(error, 1e-15)), at_least=digits - 1)


def ripley(name: str) -> list[np.ndarray]:
    """Return the training inputs and labels, then those for testing."""
    tables = (pl.read_csv(DATA / f"{name}_{part}.csv") for part in ("train", "test"))
    return [part.to_numpy() for table in tables for part in (table[:, :-1], table[:, -1])]


def sparse_machines(name: str, gamma: float, standardise: bool) -> None:
    heading(f"Ripley's {name}, RBF with gamma {gamma}")
    X, y, X_new, y_new = ripley(name)
    if standardise:
        X, X_new = map(StandardScaler().fit(X).transform, (X, X_new))
    relevance, support = rvm.RVMClassifier(gamma=gamma).fit(X, y), svm.SVC(gamma=gamma).fit(X, y)
    for model, vectors in ((relevance, relevance.relevance_vectors_), (support, support.support_)):
        error = 1 - model.score(X_new, y_new)
        print(f"  {type(model).__name__:<28}{error:.1%} error with {len(vectors)} vectors")


def screening_costs() -> Iterator[bool]:
    heading("Pima: a miss costs 5, a false alarm 1 and a referral 0.4")
    X, y, X_new, y_new = ripley("pima")
    dist = linear.BayesianLogisticRegression().fit(X, y).predict_dist(X_new)
    costs = {"No": {"No": 0, "Yes": 1}, "Yes": {"No": 5, "Yes": 0}}
    print(f"  log loss {log_loss(y_new, dist.probs):.3f}")
    print(f"  mean cost by the likeliest class {decision.mean_cost(dist.mode(), y_new, costs):.3f}")
    for name, refer_cost, most in (
        ("by the loss matrix", None, 0.45),
        ("with referral", 0.4, 0.32),
    ):
        chosen = decision.decide(dist, costs, refer_cost=refer_cost)
        cost = decision.mean_cost(chosen, y_new, costs, refer_cost=refer_cost)
        yield goal(f"mean cost {name}", cost, at_most=most)


def penguin_species() -> None:
    heading("Penguins' species from four measurements: log loss over five folds")
    birds = pl.read_csv(DATA / "penguins.csv", null_values="NA")
    birds = birds.select(pl.selectors.ends_with("_mm", "_g"), "species").drop_nulls()
    X, y = birds[:, :-1].to_numpy(), birds[:, -1].to_numpy()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for model in (linear.BayesianLogisticRegression(), gp.GPClassifier()):
        probs = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        print(f"  {type(model).__name__:<28}{log_loss(y, probs):.3f}")
