"""Early stopping, on tables that are large enough for it."""

import numpy as np
import pytest

from occamkit._trees import fit_boosting


def test_noise_stops_the_boosting_and_a_signal_does_not():
    rng = np.random.default_rng(0)
    X, fresh = rng.normal(size=(2, 2000, 3))
    settings = {"levels": np.zeros(3, int), "n_classes": 0, "seed": 0, "effort": 0.3}
    noise = fit_boosting(X, rng.normal(size=2000), None, **settings)
    assert noise.predict(fresh).std() < 0.15
    signal = fit_boosting(X, X[:, 0] * X[:, 1], None, **settings)
    assert np.std(signal.predict(fresh) - fresh[:, 0] * fresh[:, 1]) < 0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_and_a_level_may_be_seen_only_in_held_out_rows(n_classes, capfd):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.zeros(1700), rng.integers(200, size=1700) * (rng.random(1700) < 0.1)])
    y = np.r_[np.arange(n_classes), np.zeros(1700 - n_classes)]
    for seed in range(4):
        model = fit_boosting(
            X, y, None, levels=np.array([0, 200]), n_classes=n_classes, seed=seed, effort=0.1
        )
        assert model.predict_dist(X).probs[:, 0].mean() > 0.99
    assert capfd.readouterr() == ("", "")
