"""A masked entry is missing, whatever lies under the mask. netCDF readers give such arrays."""

import dask.array as da
import numpy as np
import pytest
from sklearn.utils import get_tags

from occamkit import decision, distributions, inference, kernels, linear, metrics, rl, selection
from occamkit._arrays import unmasked
from occamkit.errors import InputError

from .answers import answers, assert_same, methods_of_rows
from .cases import Problem, arguments_for, configured, problem_for
from .discovery import ESTIMATORS, ON_MATRICES

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")


def with_a_gap(values):
    """Mask the second entry, which stays a plausible value."""
    values = np.asarray(values)
    return np.ma.array(values, mask=np.arange(values.size).reshape(values.shape) == 1)


def in_dask_with_a_gap(values):
    return da.from_array(with_a_gap(values), chunks=5)


def arrays_of(function, values, model):
    """Return the names of the arrays that the function uses, and that may hold no gap."""
    tags = get_tags(model)
    allowed = {"X": tags.input_tags.allow_nan, "y": not tags.target_tags.required}
    given = arguments_for(function, values)
    return [key for key in given if isinstance(given[key], np.ndarray) and not allowed.get(key)]


def accepted_gaps(function, values, model, wrap=with_a_gap):
    accepted = []
    for key in arrays_of(function, values, model):
        try:
            answer = function(**arguments_for(function, values | {key: wrap(values[key])}))
            if isinstance(answer, da.Array):
                answer.compute()
            accepted.append(key)
        except InputError:
            pass
    return accepted


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_fit_uses_what_lies_under_a_mask(name):
    for method in ("fit", "partial_fit"):
        if hasattr(model := configured(name), method):
            assert not accepted_gaps(getattr(model, method), problem_for(name).seen, model), method


@pytest.mark.parametrize("name", ON_MATRICES)
def test_no_fit_uses_what_lies_under_the_mask_of_a_dask_chunk(name):
    model = configured(name)
    assert not accepted_gaps(model.fit, problem_for(name).seen, model, in_dask_with_a_gap)


@pytest.mark.parametrize("name", ON_MATRICES)
def test_no_answer_uses_what_lies_under_a_mask(name):
    problem = problem_for(name)
    model = problem.converted(np.ma.array).fit(configured(name))
    for method in methods_of_rows(model):
        for wrap in (with_a_gap, in_dask_with_a_gap):
            assert not accepted_gaps(getattr(model, method), problem.new, model, wrap), method


@pytest.mark.parametrize("name", ON_MATRICES)
def test_a_model_that_takes_gaps_takes_masked_ones_alike(name):
    model, problem = configured(name), problem_for(name)
    if not get_tags(model).input_tags.allow_nan:
        with pytest.raises(InputError, match=r"NaN|missing"):
            Problem(problem.seen | {"X": list(with_a_gap(problem.seen["X"]))}, {}).fit(model)
        return
    masked = problem.converted(lambda value: with_a_gap(value) if value.ndim == 2 else value)
    filled = masked.converted(lambda value: np.ma.filled(value, np.nan))
    assert_same(answers(masked.fit(model), masked), answers(filled.fit(configured(name)), filled))


ROWS = np.random.default_rng(0).normal(size=(12, 2))
LABELS = np.array(["a", "b"] * 6)
NORMAL = distributions.Normal(np.zeros(12), np.ones(12))
CHANCES = distributions.Categorical(np.full((12, 2), 0.5), ["a", "b"])
STEPS = np.arange(12) % 2
STAY = np.eye(2)[:, None]
FUNCTIONS = {
    "fit_gaussian": (distributions.fit_gaussian, ROWS),
    "Normal": (lambda mean: distributions.Normal(mean, 1.0), ROWS[:, 0]),
    "kernel": (kernels.RBF(), ROWS),
    "rmse": (lambda y: metrics.rmse(NORMAL, y), ROWS[:, 0]),
    "accuracy": (lambda y: metrics.accuracy(CHANCES, y), LABELS),
    "class_priors": (decision.class_priors, LABELS),
    "stacking_weights": (selection.stacking_weights, ROWS),
    "bootstrap_parameters": (
        lambda X: selection.bootstrap_parameters(linear.Ridge(), X, ROWS[:, 0], n_repeats=2),
        ROWS,
    ),
    "FiniteMDP": (lambda rewards: rl.FiniteMDP(STAY, rewards, 0.9), np.ones(2)),
    "terminal": (lambda ends: rl.FiniteMDP(STAY, [0, 0], 0.9, terminal=ends), [False, True]),
    "episodes": (lambda ids: rl.Transitions(ROWS, STEPS, STEPS, ROWS, episodes=ids), LABELS),
    "Dask log": (
        lambda rewards: rl.LSPI().fit(rl.Transitions(da.from_array(ROWS), STEPS, rewards, ROWS)),
        ROWS[:, 0],
    ),
    "Moments": (inference.Moments.from_data, ROWS),
    "groups": (
        lambda groups: selection.compare([linear.Ridge()], ROWS, ROWS[:, 0], cv=2, groups=groups),
        np.arange(12) // 3,
    ),
    "string kernel": (kernels.SpectrumKernel(), [["abc"], ["abd"], ["xyz"]]),
    "list of labels": (lambda y: linear.NaiveBayes().fit(ROWS, list(y)), LABELS),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_function_uses_what_lies_under_a_mask(name):
    function, values = FUNCTIONS[name]
    function(np.ma.array(values))
    with pytest.raises(InputError):
        function(with_a_gap(values))


@pytest.mark.parametrize("gap", [None, np.nan, np.ma.masked])
def test_a_missing_label_is_named_by_its_row(gap):
    labels = np.ma.array(LABELS, dtype=object)
    labels[3] = gap
    with pytest.raises(InputError, match="y is missing at row 3"):
        linear.LogisticRegression().fit(ROWS, labels)
    with pytest.raises(InputError, match="y is missing at row 3"):
        linear.LogisticRegression().fit(ROWS, LABELS).score(ROWS, labels)


def test_a_tagger_is_not_scored_on_a_masked_tag():
    problem = problem_for("nn.SequenceTagger")
    model = problem.fit(configured("nn.SequenceTagger"))
    with pytest.raises(InputError, match="missing"):
        model.score(["abc"], [with_a_gap(list("cba"))])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_unmasking_keeps_the_other_values_and_the_original(dtype):
    given = with_a_gap(np.array([1, 1, 0], dtype))
    np.testing.assert_array_equal(unmasked(given), [1, np.nan, 0])
    assert given.data.tolist() == [1, 1, 0]
