"""Fit a method to a table on one core and score it. Results are kept until the method changes."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import occamkit as ok
from benchmarks.accuracy.catalogue import ArenaTable, Table

AnyTable = Table | ArenaTable
Scores = dict[str, float]

CACHE = Path(__file__).resolve().parents[2] / "build" / "accuracy"
_LEVELS = np.arange(1, 40) / 40
_LEAST_PROBABILITY = 1e-4


def class_scores(probs: np.ndarray, classes: np.ndarray, y: pd.Series) -> Scores:
    hits = y.astype(str).to_numpy()[:, None] == np.array([str(one) for one in classes])
    given = np.maximum((probs * hits).sum(axis=1), _LEAST_PROBABILITY)
    scores = {"log_loss": float(-np.log(given).mean())}
    if len(classes) == 2:
        scores["1-roc_auc"] = float(1 - roc_auc_score(hits[:, 1], probs[:, 1]))
    return scores


def _rmse(predicted: np.ndarray, y: pd.Series) -> Scores:
    return {"rmse": float(np.sqrt(np.mean((predicted - y.to_numpy()) ** 2)))}


def occamkit(table: AnyTable, train: pd.DataFrame, test: pd.DataFrame) -> Scores:
    task, y = "classification" if table.classes else "regression", test[table.target]
    start = time.perf_counter()
    model = ok.TableModel(task=task, n_jobs=1).fit(train, table.target)
    seconds = {"seconds": time.perf_counter() - start}
    dist = model.predict_dist(test)
    if table.classes:
        return class_scores(dist.probs, model.classes_, y) | seconds
    errors = y.to_numpy() - dist.icdf(_LEVELS[:, None])
    crps = 2 * np.mean(errors * (_LEVELS[:, None] - (errors < 0)))
    coverage = np.mean((errors[0] >= 0) & (errors[-1] <= 0))
    return _rmse(dist.mean(), y) | {"crps": float(crps), "coverage": float(coverage)} | seconds


def catboost(table: AnyTable, train: pd.DataFrame, test: pd.DataFrame) -> Scores:
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, new = (rows.drop(columns=table.target) for rows in (train, test))
    text = [name for name in X if X[name].dtype.kind not in "if"]
    X, new = (rows.assign(**{name: rows[name].map(str) for name in text}) for rows in (X, new))
    kind = CatBoostClassifier if table.classes else CatBoostRegressor
    model = kind(cat_features=text, thread_count=1, verbose=False, allow_writing_files=False)
    start = time.perf_counter()
    model.fit(X, train[table.target])
    seconds, y = {"seconds": time.perf_counter() - start}, test[table.target]
    if table.classes:
        return class_scores(model.predict_proba(new), model.classes_, y) | seconds
    return _rmse(model.predict(new), y) | seconds


Method = Callable[[AnyTable, pd.DataFrame, pd.DataFrame], Scores]


def score(method: Method, table: AnyTable) -> Scores:
    """Return the method's scores, as means over the table's splits."""
    path = CACHE / _fingerprint(method) / f"{table.name.replace('/', '-')}.json"
    if not path.exists():
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            _warm_up(method)
            found = pd.DataFrame([method(table, *split) for split in table.splits()])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found.mean().to_dict()))
    return json.loads(path.read_text())


@cache
def _warm_up(method: Method) -> None:
    """Imports and compilation are paid once a process, and are no part of a fit's time."""
    for table in (Table("datasets/iris", "Species", True), Table("datasets/iris", "Petal.Width")):
        method(table, *next(table.splits()))


@cache
def _fingerprint(method: Method) -> str:
    if method is catboost:
        return f"catboost-{version('catboost')}"
    sources = sorted(Path(ok.__file__).parent.rglob("*.py"))
    return f"occamkit-{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:12]}"
