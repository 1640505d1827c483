import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from occamkit import load, save
from occamkit.errors import DataWarning, InputError, NotFittedError

pytest.importorskip("torch")
from occamkit.nn import SequenceClassifier, SequenceTagger

SMALL = {"hidden_size": 16, "epochs": 6, "learning_rate": 0.03, "random_state": 0}
FORMS = [{}, {"cell": "gru", "n_layers": 2}, {"cell": "plain"}, {"architecture": "convolution"}]


def strings(n, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("abc"), rng.integers(1, 9))) for _ in range(n)]


def has_motif(texts):
    return ["yes" if "ab" in text else "no" for text in texts]


def next_characters(texts):
    return [text[1:] + "$" for text in texts]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_classifier_learns_order_and_ignores_its_batch(form, tmp_path):
    X, new = strings(300, 0), strings(40, 1)
    model = SequenceClassifier(**form, **SMALL).fit(X, has_motif(X))
    assert model.score(new, has_motif(new)) >= 0.95
    probs = model.predict_proba(new)
    alone = np.concatenate([model.predict_proba([text]) for text in new[:12]])
    assert_allclose(np.log(alone), np.log(probs[:12]), atol=1e-3)
    save(model, tmp_path / "model.occam")
    assert_array_equal(load(tmp_path / "model.occam").predict_dist(new).probs, probs)


def test_classifier_nears_the_exact_posterior_on_real_values_in_any_units():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2300)
    noisy = [rng.normal(0.6 * label - 0.3, 1, rng.integers(1, 7)) for label in y]
    X = [1e200 * (50 + row) for row in noisy]
    model = SequenceClassifier(**SMALL, batch_size=100, validation_fraction=0.3)
    model.fit(X[:2000], y[:2000])
    exact = [1 / (1 + np.exp(-0.6 * row.sum())) for row in noisy[2000:]]
    assert np.abs(model.predict_proba(X[2000:])[:, 1] - exact).mean() < 0.06
    with pytest.warns(DataWarning, match="units"):
        model.predict(noisy[:5])


@pytest.mark.parametrize("kind", [SequenceClassifier, SequenceTagger])
def test_calibration_mends_a_network_that_is_too_timid(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 1))
    y = X + rng.normal(0, 0.5, X.shape) > 0
    options = {**SMALL, "epochs": 1, "learning_rate": 0.01, "validation_fraction": 0.4}
    model = kind(**options).fit(X[:800], y[:800] if kind is SequenceTagger else y[:800, 0])
    probs = np.vstack(model.predict_proba(X[800:]))
    assert model.temperature_ < 0.8
    accuracy = np.mean(probs.argmax(axis=1) == y[800:, 0])
    assert probs.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_a_few_sequences_are_all_trained_on_to_the_last_epoch():
    # Holding out four of them would let chance choose the epoch.
    X = sorted(set(strings(40, 0)))[:24]
    model = SequenceClassifier(**SMALL | {"epochs": 25}).fit(X, has_motif(X))
    assert model.best_epoch_ == 25
    assert model.score(X, has_motif(X)) == 1


@pytest.mark.parametrize("form", [{}, {"transitions": True}, FORMS[-1]], ids=str)
def test_tagger_looks_ahead_and_ignores_its_batch(form, tmp_path):
    X, new = strings(200, 0), strings(12, 1)
    model = SequenceTagger(**form, **SMALL, batch_size=16).fit(X, next_characters(X))
    assert model.score(new, next_characters(new)) == 1
    assert ["".join(tags) for tags in model.viterbi(new)] == next_characters(new)
    save(model, tmp_path / "model.occam")
    loaded = load(tmp_path / "model.occam")
    for text, dist in zip(new, model.predict_dist(new), strict=True):
        assert_allclose(np.log(loaded.predict_proba([text])[0]), np.log(dist.probs), atol=1e-3)


@pytest.mark.parametrize("architecture", ["recurrent", "convolution"])
def test_a_one_way_tagger_never_sees_the_future(architecture):
    X = np.random.default_rng(0).normal(size=(20, 9, 2))
    options = {**SMALL, "epochs": 1, "validation_fraction": 0}
    model = SequenceTagger(architecture, bidirectional=False, **options).fit(X, X[..., 0] > 0)
    first, second = model.predict_proba([X[0], np.vstack([X[0, :4], X[1, 4:]])])
    assert_allclose(first[:4], second[:4], atol=1e-6)
    assert np.abs(first[4] - second[4]).max() > 1e-3


def test_transitions_learn_what_the_inputs_cannot_tell():
    X, y = [[7] * 6] * 64, [[0, 1] * 3, [1, 0] * 3] * 32
    model = SequenceTagger(transitions=True, **{**SMALL, "epochs": 15}, validation_fraction=0)
    model.fit(X, y)
    assert_allclose(model.predict_proba(X[:1])[0], 0.5, atol=0.2)
    assert model.viterbi(X[:1])[0].tolist() in y


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("ab", [0, 1], "single sequence in a list"),
        ([1.0, 2.0], [0, 1], r"X\[0\] must be a list"),
        (["a", None], [0, 1], r"X\[1\] must be a list"),
        (pl.DataFrame({"text": ["a b", "c"]}), [0, 1], "the column itself"),
        ([], [], "no sequences"),
        (["a", ""], [0, 1], r"X\[1\] is empty"),
        (["a", ["b"]], [0, 1], r"X\[1\].*must be a string"),
        ([["a"], ["b", None]], [0, 1], r"X\[1\] holds None"),
        ([[1.0], [2.0, np.nan]], [0, 1], r"X\[1\].*at step 1"),
        ([np.ones((3, 2)), np.ones((2, 3))], [0, 1], r"X\[1\].*\(length, 2\)"),
        (np.ones((2, 3), complex), [0, 1], "real numbers"),
        (np.ones((2, 3), "datetime64[D]"), [0, 1], "real numbers"),
        (["a", "b"], [0], "2 rows but y has 1"),
        (["a", "b"], [1, 1], "only one class, 1"),
        (["a", "b"], [1, "1"], "mixes"),
        (["a", "b"], [0.5, 0.7], "continuous"),
    ],
)
def test_bad_training_data(X, y, message):
    model = SequenceClassifier()
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(["a"])


def test_new_sequences_must_be_of_the_kind_seen_in_fit():
    model = clone(SequenceTagger(epochs=1, validation_fraction=0)).fit(
        [["a", "b"], ["b"]], [[0, 1], [1]]
    )
    with pytest.raises(InputError, match="must be a list of tokens"):
        model.predict(["a", "b"])
    with pytest.raises(InputError, match=r"X\[0\] has 1 steps but y\[0\] has 2"):
        model.score([["a"]], [[0, 1]])
    with pytest.warns(DataWarning, match="never seen"):
        assert len(model.predict([["A", "B", "a"]])[0]) == 3
