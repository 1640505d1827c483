import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.mlp._losses import cross_entropy, error_size, squared_error
from occamkit.mlp._network import ACTIVATIONS, Network, count_parameters
from occamkit.mlp._rows import Rows
from occamkit.mlp._training import mean_loss
from occamkit.mlp._updates import adam_step, momentum_step, shrink_rows


def problem(activation, loss, n_rows=600):
    rng = np.random.default_rng(0)
    sizes = (3, 5, 4, 3 if loss is cross_entropy else 1)
    network = Network(sizes, activation, 0.6 * rng.normal(size=count_parameters(sizes)))
    y = rng.integers(3, size=n_rows) if loss is cross_entropy else rng.lognormal(size=n_rows)
    rows = Rows(rng.normal(size=(n_rows, 3)), y, np.arange(n_rows), rng.uniform(size=n_rows))
    gradient = network.with_parameters(np.zeros_like(network.parameters))
    return network, rows, mean_loss(network, loss, rows, gradient), gradient


@pytest.mark.parametrize("loss", [squared_error, cross_entropy, error_size])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradient_matches_finite_differences(activation, loss):
    network, rows, _, gradient = problem(activation, loss, 30)

    def moved(step):
        return mean_loss(network.with_parameters(network.parameters + step), loss, rows)

    expected = [(moved(s) - moved(-s)) / 2e-6 for s in 1e-6 * np.eye(len(network.parameters))]
    assert_allclose(gradient.parameters, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("loss", [squared_error, cross_entropy])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradient_matches_autograd(activation, loss):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    network, rows, value, gradient = problem(activation, loss)
    name = {"logistic": "sigmoid"}.get(activation, activation)
    layers = [[torch.tensor(p, requires_grad=True) for p in layer] for layer in network.layers]
    a, y = torch.tensor(rows.X), torch.tensor(rows.y)
    for weights, bias in layers:
        z = a @ weights + bias
        a = z if name == "identity" else getattr(functional, name)(z)
    if loss is cross_entropy:
        losses = functional.cross_entropy(z, y, reduction="none")
    else:
        losses = (z[:, 0] - y) ** 2 / 2
    total = losses @ torch.tensor(rows.weights / rows.weights.sum())
    total.backward()

    assert_allclose(value, total.item(), rtol=1e-10)
    for ours, theirs in zip(gradient.layers, layers, strict=True):
        for part, tensor in zip(ours, theirs, strict=True):
            assert_allclose(part, tensor.grad.numpy(), rtol=1e-8, atol=1e-10)


def test_softmax_matches_the_worked_example():
    _, gradient = cross_entropy(np.array([[1.2, 0.9, 0.4]]), np.array([0]))
    assert_allclose(gradient[0], [0.46 - 1, 0.34, 0.20], atol=0.006)


def test_first_adam_step_is_the_rate_whatever_the_gradient():
    gradient = np.float32([1e-3, -5, 200])
    parameters, mean, square = np.zeros((3, 3), np.float32)
    adam_step(parameters, gradient, mean, square, *np.float32([0.5, 0.9, 0.99, 1e-12]))
    assert_allclose(parameters, [-0.5, 0.5, -0.5], rtol=1e-5)
    assert_allclose([mean, square], [0.1 * gradient, 0.01 * gradient**2], rtol=1e-5)


@pytest.mark.parametrize(("nesterov", "travel"), [(False, 1 + 1.5), (True, 1.5 + 1.75)])
def test_momentum_on_a_constant_slope(nesterov, travel):
    parameters, velocity = np.zeros((2, 1))
    for _ in range(2):
        momentum_step(parameters, np.ones(1), velocity, 0.1, 0.5, nesterov)
    assert_allclose(parameters, -0.1 * travel)


def test_shrinking_keeps_each_rows_direction():
    weights = np.float32([[2, -2], [0.1, 0.1], [0, 0]])
    shrink_rows(weights, np.float32(0.5))
    assert_allclose(weights, [[1.5, -1.5], [0.001, 0.001], [0, 0]], rtol=1e-5)
