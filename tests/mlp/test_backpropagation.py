import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.mlp._ensemble import Ensemble
from occamkit.mlp._losses import cross_entropy, error_size, squared_error
from occamkit.mlp._network import ACTIVATIONS, Network, count_parameters
from occamkit.mlp._rows import Rows
from occamkit.mlp._sensitivity import effective_parameters, measure_range, variance_beyond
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


@pytest.mark.parametrize("loss", [squared_error, cross_entropy])
def test_an_ensemble_does_what_its_members_do_alone(loss):
    one, rows, _, _ = problem("silu", loss, 30)
    parameters = np.random.default_rng(1).normal(size=(3, len(one.parameters)))
    members, gradient = (Ensemble(one.sizes, "silu", p) for p in (parameters, 0 * parameters))
    values, slopes = members.forward(rows.X)
    delta = loss(values[-1], rows.y)[1] * (rows.weights / rows.weights.sum())[:, None]
    members.backward(values, slopes, delta, gradient)
    for own, found in zip(parameters, gradient.parameters, strict=True):
        alone = one.with_parameters(0 * own)
        mean_loss(one.with_parameters(own), loss, rows, alone)
        assert_allclose(found, alone.parameters, atol=1e-12)

    sizes, shares = (3, 16, 12, one.sizes[-1]), np.array([0.5, 0.3, 0.2])
    features, outputs = members.merged(sizes, shares).values(rows.X)[-2:]
    assert_allclose(outputs, np.average(values[-1], axis=0, weights=shares))
    unbiased = values[-1] - members.layers[-1][1][:, None]
    deviations = unbiased - np.average(unbiased, axis=0, weights=shares)
    spread = np.square(features @ members.disagreement(sizes, shares)).sum(axis=1)
    assert_allclose(spread, shares @ np.square(deviations).sum(axis=2))


def test_effective_parameters_are_the_trace_of_the_linearised_smoother():
    network, rows, _, _ = problem("silu", squared_error, 30)

    def moved(step):
        return network.with_parameters(network.parameters + step).values(rows.X)[-1][:, 0]

    steps = 1e-6 * np.eye(len(network.parameters))[: network.n_weights]
    jacobian = np.column_stack([(moved(s) - moved(-s)) / 2e-6 for s in steps])
    prior = [np.maximum((w**2).mean(1), 1 / len(w)).repeat(w.shape[1]) for w, _ in network.layers]
    hessian = jacobian.T * rows.weights @ jacobian
    expected = np.trace(np.linalg.solve(hessian + np.diag(1 / np.hstack(prior)), hessian))
    assert_allclose(effective_parameters(network, rows.X, rows.weights), expected, rtol=1e-6)


def test_variance_beyond_the_range_is_that_of_an_integrated_random_walk():
    line, X = Network((2, 1), "silu", np.array([3.0, 0, 1])), np.array([[-1.0, -1], [1, 1]])
    found = variance_beyond(measure_range(line, X, X), np.array([[0.5, 9], [3, 0], [-3, 0]]))
    step = 0.02
    slopes = 3 * np.sqrt(step) * np.random.default_rng(0).normal(size=(4000, 100)).cumsum(axis=1)
    assert_allclose(found, np.var(step * slopes.sum(axis=1)) * np.array([0, 1, 1]), rtol=0.08)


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
