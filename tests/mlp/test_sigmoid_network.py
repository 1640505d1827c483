import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from occamkit.errors import InputError
from occamkit.mlp._sigmoid_network import SigmoidNetwork

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([[0], [1], [1], [0]])


def test_outputs_cost_and_gradient_follow_their_definitions():
    rng = np.random.default_rng(0)
    X, Y, network = rng.normal(size=(7, 3)), rng.random((7, 2)), SigmoidNetwork([3, 4, 5, 2])
    parts = [part for layer in network.layers for part in layer]
    for part in parts:
        part[:] = rng.normal(size=part.shape)

    def cost():
        outputs = X
        for weights, bias in network.layers:
            outputs = expit(outputs @ weights + bias)
        return np.mean(np.sum((Y - outputs) ** 2, axis=1)) / 2

    assert_allclose(network.cost(X, Y), cost())
    slopes = [part for layer in network.gradient(X, Y) for part in layer]
    for part, slope in zip(parts, slopes, strict=True):
        for index in np.ndindex(part.shape):
            part[index] += 1e-6
            above = cost()
            part[index] -= 2e-6
            assert_allclose(slope[index], (above - cost()) / 2e-6, atol=1e-9)
            part[index] += 1e-6


def test_descent_learns_xor_only_with_a_hidden_layer():
    deep, flat = (
        SigmoidNetwork(sizes, random_state=0).descend(CORNERS, XOR, epochs=1500, batch_size=1)
        for sizes in ([2, 6, 1], [2, 1])
    )
    assert_allclose(deep(CORNERS), XOR, atol=0.1)
    assert flat.cost(CORNERS, XOR) > 0.1


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (CORNERS, XOR.ravel(), "needs rows of 1 columns"),
        (CORNERS, XOR[:3], "4 rows but Y has 3"),
        (CORNERS, 2 * XOR, "between 0 and 1"),
        (CORNERS * np.nan, XOR, "NaN"),
    ],
)
def test_bad_data_is_refused(X, Y, message):
    with pytest.raises(InputError, match=message):
        SigmoidNetwork([2, 1]).descend(X, Y)
