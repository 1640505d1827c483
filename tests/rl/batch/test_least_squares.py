import tracemalloc
import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import occamkit as ok
from occamkit import basis, rl
from occamkit.errors import ConvergenceWarning, DataWarning, InputError
from occamkit.rl.batch import _samples
from occamkit.rl.batch._fixed_point import lstd_weights

PENDULUM = rl.domains.Pendulum()


@pytest.fixture(scope="module")
def falls():
    return rl.collect(PENDULUM, 400, random_state=0)


def one_hot(n):
    return lambda states: np.eye(n)[states[:, 0].astype(int)]


def sparse_hot(n):
    return lambda states: sparse.csr_array(one_hot(n)(states))


def random_log(n_actions=3):
    """Return a log of 6 states, and the model that its counts give."""
    rng = np.random.default_rng(0)
    s, a, ahead = rng.integers([6, n_actions, 6], size=(1500, 3)).T
    rewards, ends = rng.normal(size=(6, n_actions))[s, a], rng.random(1500) < 0.1
    counts, paid, moves = (
        np.zeros((6, n_actions)),
        np.zeros((6, n_actions)),
        np.zeros((6, n_actions, 6)),
    )
    np.add.at(counts, (s, a), 1)
    np.add.at(paid, (s, a), rewards)
    np.add.at(moves, (s, a, ahead), ~ends)
    return rl.Transitions(s, a, rewards, ahead, ends), moves / counts[..., None], paid / counts


def optimal_q(moves, rewards):
    q = rewards
    for _ in range(300):
        q = rewards + 0.9 * moves @ q.max(axis=1)
    return q


@pytest.mark.parametrize("features", [None, one_hot(6), sparse_hot(6)])
def test_tabular_lspi_solves_the_model_of_the_counts(features):
    log, moves, rewards = random_log()
    agent = rl.LSPI(features, 0.9).fit(log)
    assert_allclose(agent.q_values(np.arange(6)), optimal_q(moves, rewards), atol=1e-5)
    counts = np.bincount(3 * log.states[:, 0].astype(int) + log.actions).reshape(6, 3)
    assert_allclose(agent.support(np.arange(6)), counts, rtol=1e-5)


def test_lstdq_evaluates_another_policy():
    log, moves, rewards = random_log()
    policy, states = np.array([0, 1, 2, 2, 1, 0]), np.arange(6)
    values = np.linalg.solve(np.eye(6) - 0.9 * moves[states, policy], rewards[states, policy])
    found = rl.LSTDQ(one_hot(6), 0.9).fit(log, policy).q_values(states)
    assert_allclose(found, rewards + 0.9 * moves @ values, atol=1e-5)


@pytest.mark.parametrize(("terminal", "value"), [(True, 1), (False, 10)])
def test_truncation_is_not_termination(terminal, value):
    log = rl.Transitions([0], [0], [1], [0], [terminal])
    assert_allclose(rl.LSTD(np.ones_like, 0.9).fit(log).values([0]), value, rtol=1e-4)
    assert_allclose(rl.LSPI(discount=0.9).fit(log).q_values([0]), value, rtol=1e-4)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_lstd_weights_match_the_sum_over_steps(kind):
    rng = np.random.default_rng(0)
    (now, ahead), (r, g, w) = rng.normal(size=(2, 30, 4)), rng.random((3, 30))
    matrix = sum(w[i] * np.outer(now[i], now[i] - g[i] * ahead[i]) for i in range(30))
    found = lstd_weights(kind(now), kind(ahead), r, g, sample_weight=w)
    assert_allclose(found, np.linalg.solve(matrix, now.T @ (w * r)), atol=1e-6)


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
def test_lspi_singular(unit):
    s = np.arange(5)
    log = rl.Transitions(s, 0 * s, -1.0 * (s < 4), np.minimum(s + 1, 4))
    agent = rl.LSPI(lambda x: unit * one_hot(5)(x)[:, [0, 1, 2, 3, 4, 2]], 0.9).fit(log)
    assert_allclose(agent.q_values(s)[:, 0], [-3.439, -2.71, -1.9, -1, 0], atol=1e-4)


def test_features_that_the_ridge_term_outweighs_are_reported():
    with pytest.warns(DataWarning, match="1 of 2 features are so small"):
        rl.LSTD(lambda s: np.c_[np.ones(len(s)), 1e-7 * s]).fit(random_log()[0])


@pytest.mark.parametrize("features", [None, one_hot(6), sparse_hot(6)])
def test_an_unsampled_action_does_not_win(features):
    log, moves, rewards = random_log()
    keep = (log.states[:, 0] != 2) | (log.actions != 1)
    costs = rl.Transitions(**log[keep].columns() | {"rewards": log.rewards[keep] - 9}, n_actions=4)
    with pytest.warns(DataWarning) as caught:
        agent = rl.LSPI(features, 0.9).fit(costs)
    assert "action 1 in 1" in str(caught[0].message)
    assert "action 3 at all" in str(caught[1].message)
    rewards[2, 1] = -1e9
    best = optimal_q(moves, rewards - 9)
    assert_array_equal(agent.predict(np.arange(6)), best.argmax(axis=1))
    assert_allclose(agent.q_values([0])[0, :3], best[0], atol=1e-4)


@pytest.mark.filterwarnings("ignore:The log does not cover")
def test_a_state_that_the_log_never_leaves_is_not_taken_for_free():
    log = rl.Transitions([0] * 4, [0, 0, 0, 1], [-1, -1, -1, -2], [0, 0, 0, 1])
    assert rl.LSPI(one_hot(2), 0.9).fit(log).predict([0]) == [0]


def test_unavailable_next_actions_are_not_backed_up():
    log, moves, rewards = random_log()
    allowed = np.tile([True, False, True], (len(log), 1))
    agent = rl.LSPI(None, 0.9).fit(rl.Transitions(**log.columns(), next_available=allowed))
    best = optimal_q(moves[:, ::2], rewards[:, ::2])
    assert_allclose(agent.q_values(np.arange(6))[:, ::2], best, atol=1e-5)
    assert_array_equal(agent.predict(np.arange(6), allowed[:6]), 2 * best.argmax(axis=1))


def test_a_cycle_warns_and_keeps_its_least_bellman_error():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        table, (s, a) = rng.normal(size=(5, 2)), np.divmod(np.arange(10), 2)
        log = rl.Transitions(s, a, rng.normal(size=10), rng.integers(5, size=10))
        agent = rl.LSPI(lambda x, table=table: table[x[:, 0].astype(int)], 0.95)
        with warnings.catch_warnings(record=True, action="always") as caught:
            agent.fit(log)
        if agent.cycle_length_:
            break
    assert caught[-1].category is ConvergenceWarning
    assert f"cycles among {agent.cycle_length_}" in str(caught[-1].message)

    def error(coef):
        q = table @ coef.T
        backup = log.rewards + 0.95 * q.max(axis=1)[log.next_states[:, 0].astype(int)]
        return np.linalg.norm(table @ np.linalg.pinv(table) @ backup.reshape(5, 2) - q)

    members = agent.coef_path_[-agent.cycle_length_ :]
    assert_allclose(error(agent.coef_), min(map(error, members)), rtol=1e-3)


def test_the_cap_warns(falls):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        rl.LSPI(PENDULUM.standard_basis(), max_iter=1).fit(falls)


@pytest.mark.parametrize("terminal", [[0, 0], [0, 1]])
def test_endless_rewards_are_refused(terminal):
    with pytest.raises(InputError, match="unbounded"):
        rl.LSPI(one_hot(1), 1.0).fit(rl.Transitions([0, 0], [0, 1], [1, 0], [0, 0], terminal))


@pytest.mark.filterwarnings("ignore:LSPI stopped")
def test_dask_gives_the_same_weights(falls):
    da = pytest.importorskip("dask.array")
    lazy = rl.Transitions(**{k: da.from_array(v, chunks=1500) for k, v in falls.columns().items()})
    for learner in (partial(rl.LSPI, max_iter=3), rl.LSTD):
        here, there = (learner(PENDULUM.standard_basis()).fit(log) for log in (falls, lazy))
        assert_allclose(there.coef_, here.coef_, atol=1e-7)


def test_features_that_do_not_fit_are_not_kept(monkeypatch):
    log = rl.collect(PENDULUM, 2500, random_state=0)
    agent = rl.LSTD(basis.Gaussian(40).fit(log.states[:500]))
    kept = agent.fit(log).values(log.states[:50])
    monkeypatch.setattr(_samples, "_KEPT_BYTES", 0)
    monkeypatch.setattr(_samples, "_CHUNK_DOUBLES", 2**15)
    tracemalloc.start()
    agent.fit(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40 * len(log) / 2
    assert_allclose(agent.values(log.states[:50]), kept, atol=1e-7)


def test_the_picked_basis_balances_in_any_units_despite_idle_variables(falls):
    rng, units = np.random.default_rng(0), np.array([1e6, 1e-5, 1, 1, 1, 1, 0])

    def dressed(states):
        return 7 + units * np.c_[states, rng.normal(size=(len(states), 5))]

    changed = {"states": dressed(falls.states), "next_states": dressed(falls.next_states)}
    agent = rl.LSPI().fit(rl.Transitions(**falls.columns() | changed))
    run = rl.evaluate(PENDULUM, lambda s: agent.predict(dressed(s)), max_steps=100, random_state=0)
    assert run.lengths.mean() > 95


def test_binary_search_finds_the_optimum_of_a_finite_model():
    log, moves, rewards = random_log(n_actions=16)
    grid = np.array([(a, b) for a in (-3, -1, 1, 3) for b in (10, 20, 30, 40)])
    continuous = rl.Transitions(**log.columns() | {"actions": grid[log.actions]})

    def nodes(x):
        return sparse_hot(6 * 49)(np.rint(49 * x[:, :1] + 7 * (x[:, 1:2] + 3) + x[:, 2:] / 5 - 2))

    agent = rl.BinaryActionSearch(nodes, 0.9, n_bits=2, ridge=1e-9, tol=0).fit(continuous)
    best = optimal_q(moves, rewards)
    assert_allclose(agent.predict(np.arange(6)), grid[best.argmax(axis=1)])
    roots = np.c_[np.arange(6), np.zeros(6), np.full(6, 25)]
    assert_allclose(agent.agent_.q_values(roots)[:, :2].max(axis=1), best.max(axis=1), atol=1e-6)


def test_continuous_actions_are_sent_to_binary_search():
    log = rl.Transitions([0, 1], [0.5, 2], [0, 0], [1, 0])
    with pytest.raises(InputError, match="BinaryActionSearch"):
        rl.LSPI().fit(log)
    with pytest.raises(InputError, match="row 1 is outside action_range"):
        rl.BinaryActionSearch(action_range=(0, 1)).fit(log)


@pytest.mark.filterwarnings("ignore:LSPI cycles")
@pytest.mark.parametrize(
    "agent",
    [
        rl.LSPI(),
        rl.LSPI(basis.Polynomial(2, include_bias=True)),
        rl.LSTD(PENDULUM.standard_basis()),
        rl.BinaryActionSearch(PENDULUM.standard_basis(), n_bits=1),
    ],
)
def test_agents_survive_the_model_file(agent, falls, tmp_path):
    ok.save(agent.fit(falls), tmp_path / "agent.occam")
    loaded = ok.load(tmp_path / "agent.occam")
    assert_array_equal(loaded.predict(falls.states), agent.predict(falls.states))


def test_a_log_that_hardly_reaches_the_goal_is_called_out():
    car = rl.domains.MountainCar()
    agent = rl.LSPI(lambda states: np.ones((len(states), 1)))
    with pytest.warns(DataWarning, match="earns the same"):
        agent.fit(rl.collect(car, 5, max_steps=30, random_state=0))
    starts = [[-0.5, 0]] * 10 + [[0.49, 0.05]] * 2
    with pytest.warns(DataWarning, match="Only 2 of the log's 302 steps"):
        agent.fit(rl.collect(car, starts=starts, max_steps=30, random_state=0))
