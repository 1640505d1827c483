"""What holds for every estimator, and for each of its public methods and properties."""

import dataclasses
import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

import occamkit as ok
from occamkit import kernels, linear, rl
from occamkit.workflow.explain import _shapley, _surrogate

from .answers import answers, assert_same, leaves
from .cases import CLASSES, configured, problem_for
from .discovery import ESTIMATORS, ON_MATRICES, takes

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


@pytest.fixture(autouse=True)
def brief_explanations(monkeypatch):
    """These tests ask whether two explanations are the same, and not how accurate they are."""
    monkeypatch.setattr(_surrogate, "_STEPS", 50)
    for count in ("_LESSONS", "_NETWORK_STEPS", "_MOST_STEPS"):
        monkeypatch.setattr(_shapley, count, 500)


@cache
def reference(name):
    """Return the estimator fitted to numpy's float64 arrays, and its answers."""
    problem = problem_for(name)
    model = problem.fit(configured(name))
    # A player draws its moves, so asking it changes its next answer.
    said = answers(pickle.loads(pickle.dumps(model)), problem)
    assert said
    return model, said


def answers_after_fit(name, problem):
    return answers(problem.fit(configured(name)), problem)


def on_arrays(convert):
    """Extend a conversion of arrays to those in a table or a log."""

    def extended(value):
        if isinstance(value, dict):
            return {key: extended(column) for key, column in value.items()}
        if isinstance(value, rl.Transitions):
            return dataclasses.replace(value, **extended(vars(value)))
        return convert(value) if isinstance(value, np.ndarray) else value

    return extended


@every_estimator
def test_a_loaded_model_gives_identical_answers_and_the_same_file(name, tmp_path):
    model, expected = reference(name)
    first, second = tmp_path / "first.occam", tmp_path / "second.occam"
    ok.save(model, first)
    loaded = ok.load(first)
    assert type(loaded) is type(model)
    ok.save(loaded, second)
    assert first.read_bytes() == second.read_bytes()
    assert_same(answers(loaded, problem_for(name)), expected)


@every_estimator
def test_one_seed_gives_one_result_and_no_input_is_modified(name):
    expected, problem, model = reference(name)[1], problem_for(name), configured(name)
    before = leaves([problem, model.get_params(deep=False)])
    # The global generator must neither matter nor move.
    np.random.seed(1)  # noqa: NPY002
    assert_same(answers(problem.fit(model), problem), expected)
    assert np.random.random() == np.random.RandomState(1).random()  # noqa: NPY002
    assert_same(leaves([problem, model.get_params(deep=False)]), before)


def read_only(array):
    array.flags.writeable = False
    return array


@every_estimator
def test_read_only_arrays(name):
    problem = problem_for(name).converted(on_arrays(read_only))
    assert_same(answers_after_fit(name, problem), reference(name)[1])


@pytest.mark.parametrize("name", ON_MATRICES)
def test_overwriting_the_training_data_leaves_the_model_alone(name):
    problem = problem_for(name)
    model = problem.fit(configured(name))
    for value in problem.seen.values():
        if isinstance(value, np.ndarray):
            value.fill(0)
    assert_same(answers(model, problem_for(name)), reference(name)[1])


@pytest.mark.parametrize("name", ON_MATRICES)
def test_a_second_fit_forgets_the_first(name):
    problem = problem_for(name)
    other = problem.converted(lambda value: value[2:, :3] * 5 if value.ndim == 2 else value[2:])
    model = other.fit(configured(name))
    # This fills whatever the model caches.
    answers(model, other)
    assert_same(answers(problem.fit(model), problem), reference(name)[1])


# Arguments that a careless `fit` could change in place.
CHANGEABLE = {
    "priors": np.array([0.5, 0.25, 0.25]),
    "prior": np.array([3.0, 1.0]),
    "class_weight": {"low": 2.0},
    "kernel": kernels.RBF(np.array([1.0, 2.0, 3.0, 4.0])),
    "inducing_points": np.eye(4),
    "centers": np.eye(4),
    "bandwidth": np.ones(4),
    "hidden_layer_sizes": [4, 4],
    "estimator": linear.GaussianDiscriminant(),
    "costs": {true: {said: float(said != true) for said in CLASSES} for true in CLASSES},
    "low": np.full(4, -3.0),
    "high": np.full(4, 3.0),
}
OTHER_FORMS = {
    ("decision.DecisionClassifier", "priors"): dict.fromkeys(CLASSES, 1 / 3),
    ("latent.GPLVM", "kernel"): kernels.RBF(np.array([1.0, 2.0])),
}


@pytest.mark.parametrize(
    ("name", "argument"),
    [(name, key) for name in ON_MATRICES for key in CHANGEABLE if takes(ESTIMATORS[name], key)],
)
def test_constructor_arguments_are_not_modified(name, argument):
    value = clone(OTHER_FORMS.get((name, argument), CHANGEABLE[argument]), safe=False)
    before, problem = leaves(value), problem_for(name)
    # Only averaging by evidence takes a prior.
    weighting = {"weighting": "evidence"} if argument == "prior" else {}
    model = problem.fit(configured(name, **{argument: value}, **weighting))
    answers(model, problem)
    assert getattr(model, argument) is value
    assert_same(leaves(value), before)


@every_estimator
def test_float32_gives_the_result_of_the_same_numbers_in_float64(name):
    def narrow(array):
        narrowed = array.astype(np.float32) if array.dtype == float else array
        return narrowed if np.array_equal(narrowed, array) else array

    problem = problem_for(name).converted(on_arrays(narrow))
    assert_same(answers_after_fit(name, problem), reference(name)[1], 1e-6)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@every_estimator
def test_data_frames_give_the_result_of_arrays(name, library):
    def relabelled(frame):
        # Rows count by position, whatever their labels.
        return frame.set_axis(np.arange(len(frame))[::-1]) if library is pd else frame

    def as_frame(value):
        if isinstance(value, dict):
            return relabelled(library.DataFrame(value))
        if isinstance(value, np.ndarray) and value.ndim == 2:
            return as_frame({f"x{j}": column for j, column in enumerate(value.T)})
        if isinstance(value, np.ndarray | list) and np.ndim(value) == 1 and len(value) > 1:
            return relabelled(library.Series(value))
        return on_arrays(as_frame)(value) if isinstance(value, rl.Transitions) else value

    said = answers_after_fit(name, problem_for(name).converted(as_frame))
    said.pop("/feature_names_in_", None)
    # A frame's columns are contiguous, so sums run in another order.
    assert_same(said, reference(name)[1], 1e-6)


@pytest.mark.parametrize(
    "name", [n for n in ON_MATRICES if takes(ESTIMATORS[n].fit, "sample_weight")]
)
def test_weights_that_sum_to_one_are_shares_of_the_rows(name):
    problem = problem_for(name)
    weights = np.tile([0.625, 1.25, 1.25, 0.625, 1.25], 8)
    fits = (
        dataclasses.replace(problem, seen=problem.seen | {"sample_weight": w})
        for w in (weights, weights / 40)
    )
    expected, found = (answers_after_fit(name, one) for one in fits)
    assert_same(found, expected, 1e-6)
