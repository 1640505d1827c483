import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from occamkit import load, save

torch = pytest.importorskip("torch")
from occamkit.nn import LanguageModel, SequenceClassifier, Translator  # noqa: E402
from occamkit.nn.sequences._reset_first import ResetFirstGRU  # noqa: E402

SMALL = {"cell": "gru_reset_first", "hidden_size": 16, "dropout": 0.0, "random_state": 0}


def test_two_layers_follow_the_equations():
    torch.manual_seed(0)
    layers = ResetFirstGRU(3, 4, 2, batch_first=True).double().requires_grad_(False)
    x, first = torch.randn(5, 6, 3).double(), torch.randn(2, 5, 4).double()
    outputs, last = layers(x, first)

    steps = list(x.numpy().transpose(1, 0, 2))
    for cell, H, final in zip(layers.layers, first.numpy(), last, strict=True):
        W_xr, W_xz, W_xh = np.split(cell.inputs.weight.numpy().T, 3, axis=1)
        b_r, b_z, b_h = np.split(cell.inputs.bias.numpy(), 3)
        W_hr, W_hz = np.split(cell.gates.weight.numpy().T, 2, axis=1)
        W_hh = cell.candidate.weight.numpy().T
        for t, X in enumerate(steps):
            R, Z = expit(X @ W_xr + H @ W_hr + b_r), expit(X @ W_xz + H @ W_hz + b_z)
            steps[t] = H = Z * H + (1 - Z) * np.tanh(X @ W_xh + (R * H) @ W_hh + b_h)
        assert_allclose(final, H)
    assert_allclose(outputs, np.stack(steps, axis=1))


def test_it_remembers_the_first_letter_and_can_be_saved(tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("ab"), rng.integers(3, 8))) for _ in range(200)]
    initials = [word[0] for word in words]
    model = SequenceClassifier(bidirectional=False, epochs=15, learning_rate=0.03, **SMALL)
    assert model.fit(words[:150], initials[:150]).score(words[150:], initials[150:]) == 1
    save(model, tmp_path / "model.occam")
    assert_array_equal(
        load(tmp_path / "model.occam").predict_proba(words), model.predict_proba(words)
    )


def test_it_serves_a_decoder():
    sources, targets = ["ab", "ba"] * 20, ["xxy", "yx"] * 20
    model = Translator(n_layers=2, epochs=40, learning_rate=0.03, **SMALL).fit(sources, targets)
    assert list(model.predict(sources[:2])) == targets[:2]


def test_it_serves_a_variational_language_model():
    model = LanguageModel("variational", context=6, epochs=10, learning_rate=0.03, **SMALL)
    assert model.fit("aab" * 300).perplexity("aab" * 20) < 1.2
