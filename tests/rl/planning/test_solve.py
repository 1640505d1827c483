from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from occamkit.errors import ConvergenceWarning, InputError
from occamkit.rl import FiniteMDP, domains, evaluate_policy, solve
from occamkit.rl.planning import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


def small_model(seed, n=4, m=2):
    """Few successors, so that periodic chains, traps and separate classes are all common."""
    rng = np.random.default_rng(seed)
    table = np.zeros((n, m, n))
    for state, action in product(range(n), range(m)):
        chances = [[1], [1], [0.5, 0.5], [0.25, 0.75]][rng.integers(4)]
        table[state, action, rng.choice(n, len(chances), replace=False)] = chances
    return table, rng.choice([-2.0, -1, 0, 0, 0, 1], (n, m))


def large_model(n, discount, m=3, k=4):
    rng = np.random.default_rng(0)
    entries = rng.dirichlet(np.ones(k), n * m).ravel(), rng.integers(n, size=n * m * k)
    rewards = rng.normal(size=(n, m))
    rewards[::3, 1] = -np.inf
    return FiniteMDP(csr_array((*entries, np.arange(n * m + 1) * k), (n * m, n)), rewards, discount)


def exact_values(table, rewards, policy, discount):
    """Gauss-Jordan elimination in fractions."""
    n, discount = len(policy), Fraction(discount)
    rows = [
        [(s == t) - discount * Fraction(table[s, a, t]) for t in range(n)]
        + [Fraction(rewards[s, a])]
        for s, a in enumerate(policy)
    ]
    rows = np.array(rows)
    for s in range(n):
        pivot = rows[s] / rows[s, s]
        rows -= np.outer(rows[:, s], pivot)
        rows[s] = pivot
    return rows[:, n]


def exact_optimum(table, rewards, discount):
    policies = product(range(table.shape[1]), repeat=len(table))
    return np.max([exact_values(table, rewards, policy, discount) for policy in policies], axis=0)


def error(values, exact):
    return max(abs(Fraction(value) - truth) for value, truth in zip(values, exact, strict=True))


# The limits of discounted values, as the discount nears 1, are the totals and the gains.
NEARLY_ONE, LIMIT_ERROR = 1 - Fraction(1, 10**30), 1e-24


@pytest.mark.parametrize("discount", [0, 0.9, 0.999999])
def test_bounds_hold_in_exact_arithmetic(discount):
    for seed in range(12):
        table, rewards = small_model(seed)
        exact = exact_optimum(table, rewards, discount)
        for method in METHODS if discount < 0.99 else ("auto", "linear_program"):
            found = solve(FiniteMDP(table, rewards, discount), method, tol=1e-7)
            assert error(found.values, exact) <= found.error_bound <= 1e-7
            earned = exact_values(table, rewards, found.policy, discount)
            assert error(found.values, earned) <= found.error_bound


def can_cancel(table, rewards):
    """Say whether some policy returns for ever to a state that pays, and gains nothing overall."""
    for policy in product(range(2), repeat=4):
        gains = exact_values(table, rewards, policy, NEARLY_ONE)
        sizes = exact_values(table, np.abs(rewards), policy, NEARLY_ONE)
        if ((abs(gains) < 1e9) & (sizes > 1e9)).any():
            return True
    return False


def test_discount_one_is_solved_or_rightly_refused():
    solved = 0
    for seed in range(30):
        table, rewards = small_model(seed)
        terminal = [3] if seed % 2 else []
        table[terminal] = 0
        mdp = FiniteMDP(table, rewards, 1, terminal=terminal)
        exact = exact_optimum(table, rewards, NEARLY_ONE)
        if max(abs(exact)) > 1e9 or can_cancel(table, rewards):
            with pytest.raises(InputError, match=r"unbounded|undefined"):
                solve(mdp)
            continue
        solved += 1
        for method in METHODS:
            found = solve(mdp, method)
            assert error(found.values, exact) - LIMIT_ERROR <= found.error_bound <= 1e-6
            earned = exact_values(table, rewards, found.policy, NEARLY_ONE)
            assert error(found.values, earned) - LIMIT_ERROR <= found.error_bound
    assert 5 <= solved <= 25


def test_average_reward_on_periodic_and_multichain_models():
    multichain = 0
    for seed in range(30):
        table, rewards = small_model(seed)
        traps = np.arange(seed % 3)
        table[traps] = np.eye(4)[traps, None]
        exact = exact_optimum(table, rewards, NEARLY_ONE) * (1 - NEARLY_ONE)
        multichain += np.ptp(exact) > 0.01
        for method in ("value_iteration", "policy_iteration"):
            found = solve(FiniteMDP(table, rewards, 0.5), method, average=True)
            assert error(found.values, exact) - LIMIT_ERROR <= found.error_bound <= 1e-6
            earned = exact_values(table, rewards, found.policy, NEARLY_ONE) * (1 - NEARLY_ONE)
            assert error(found.values, earned) - LIMIT_ERROR <= found.error_bound
    assert multichain >= 3


def test_bias_of_a_cycle():
    found = solve(FiniteMDP(np.roll(np.eye(3), 1, axis=1), [3, 0, 0], 1), average=True)
    assert_allclose(found.values, 1)
    assert_allclose(found.bias, [0, -2, -1], atol=1e-12)
    assert_allclose(found.q_values[:, 0], found.bias, atol=1e-12)


def test_agrees_with_dense_policy_iteration():
    mdp = large_model(300, 0.97)
    table, states = mdp.transitions.toarray().reshape(300, 3, 300), np.arange(300)
    policy, before = mdp.rewards.argmax(axis=1), None
    while not np.array_equal(policy, before):
        chain, rewards = table[states, policy], mdp.rewards[states, policy]
        values = np.linalg.solve(np.eye(300) - 0.97 * chain, rewards)
        q_values = mdp.rewards + 0.97 * table @ values
        policy, before = q_values.argmax(axis=1), policy
    for method in METHODS:
        found = solve(mdp, method)
        assert np.abs(found.values - values).max() <= found.error_bound + 1e-12 < 1.1e-6
        assert_array_equal(found.policy, policy)
        assert_allclose(found.q_values, q_values, atol=2e-6)


@pytest.mark.parametrize(
    ("build", "average", "method"),
    [
        (lambda: large_model(2000, 0.99), False, "modified_policy_iteration"),
        (lambda: large_model(2000, 0.99), True, "value_iteration"),
        (lambda: domains.GridWorld(40, 40, discount=0.999).mdp, False, "asynchronous"),
        (lambda: domains.GridWorld(30, 30).mdp, False, "asynchronous"),
        (lambda: domains.LoadBalancing(20, discount=0.9999).mdp, False, "policy_iteration"),
    ],
)
def test_auto_picks_by_the_kind_of_model(build, average, method):
    mdp = build()
    found, other = (solve(mdp, name, average=average) for name in ("auto", "policy_iteration"))
    assert found.method == method
    assert np.abs(found.values - other.values).max() <= found.error_bound + other.error_bound < 2e-6


@every_method
def test_a_free_loop_neither_traps_the_policy_nor_forces_a_loss(method):
    # States 0 and 1 swap for nothing, or leave for the absorbing state 2.
    table = np.eye(3)[[[1, 2], [0, 2], [2, 2]]]
    found = solve(FiniteMDP(table, [[0, 1], [0, 5], [0, 0]], 1), method)
    assert_allclose(found.values, [5, 5, 0], atol=1e-6)
    assert found.policy[:2].tolist() == [0, 1]
    found = solve(FiniteMDP(table, [[0, -1], [0, -5], [0, 0]], 1), method)
    assert_allclose(found.values, 0, atol=1e-6)
    assert found.policy[:2].tolist() == [0, 0]


def test_cycles_of_mixed_sign():
    def cycle(back):
        return FiniteMDP(np.eye(3)[[[1, 2], [0, 2], [2, 2]]], [[1, 0], [back, 0], [0, 0]], 1)

    assert_allclose(solve(cycle(-1.5)).values, [1, 0, 0], atol=1e-6)
    with pytest.raises(InputError, match="state 0 is undefined"):
        solve(cycle(-1))
    with pytest.raises(InputError, match="state 0 is unbounded"):
        solve(cycle(-0.5))


def test_horizon_has_a_policy_for_each_step():
    # Take 1 now, or spend a step to reach a state that pays 3 a step.
    mdp = FiniteMDP(np.eye(2)[[[0, 1], [1, 1]]], [[1, 0], [3, 3]], 1)
    found = solve(mdp, horizon=3)
    assert found.step_values[:, 0].tolist() == [6, 3, 1, 0]
    assert [found.predict([0], step)[0] for step in range(3)] == [1, 1, 0]
    assert found.q_values[0].tolist() == [4, 6]
    assert evaluate_policy(mdp, found, horizon=3).values.tolist() == [6, 9]
    assert evaluate_policy(mdp, [[0, 0], [1, 0], [0, 0]], horizon=3).values[0] == 4
    assert solve(mdp, horizon=1, final_values=[0, 10]).values.tolist() == [10, 13]


def test_stochastic_policy_matches_the_linear_system():
    table, rewards = small_model(1)
    weights = np.random.default_rng(0).dirichlet([1, 1], 4)
    chain, mean = np.einsum("sa,sat->st", weights, table), (weights * rewards).sum(axis=1)
    exact = np.linalg.solve(np.eye(4) - 0.9 * chain, mean)
    found = evaluate_policy(FiniteMDP(table, rewards, 0.9), weights)
    assert np.abs(found.values - exact).max() <= found.error_bound < 1e-10
    assert_allclose(found.q_values, rewards + 0.9 * table @ exact, atol=1e-10)


@pytest.mark.parametrize(
    ("domain", "policy", "message"),
    [
        ("GridWorld", [3] * 11, r"state \(1, 1\) under this policy is unbounded"),
        ("RecyclingRobot", [2, 2], "state 'high', action 'recharge', which is unavailable"),
        ("RecyclingRobot", [[1, 0, 0], [0.5, 0.4, 0]], "probabilities in state 'low'"),
        ("RecyclingRobot", [0, 3], "action at row 1 is 3"),
        ("RecyclingRobot", [0], "shape"),
    ],
)
def test_bad_policies_are_named(domain, policy, message):
    with pytest.raises(InputError, match=message):
        evaluate_policy(getattr(domains, domain)().mdp, policy)


def test_what_is_not_proved_is_said():
    mdp = domains.ChainWalk().mdp
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        early = solve(mdp, "value_iteration", max_iter=3)
    assert 0.01 < np.abs(early.values - solve(mdp).values).max() <= early.error_bound
    with pytest.warns(ConvergenceWarning, match="no error bound"):
        assert solve(domains.GridWorld().mdp, "value_iteration", max_iter=3).error_bound == np.inf
    with pytest.warns(ConvergenceWarning, match="precision"):
        assert "proved only to within" in solve(mdp, tol=1e-20).note


def test_a_good_start_saves_iterations():
    mdp = domains.LoadBalancing().mdp
    assert solve(mdp, "value_iteration", initial_values=solve(mdp).values).iterations == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "simplex"}, "method must be one of"),
        ({"tol": 0}, "tol"),
        ({"horizon": 2, "average": True}, "no horizon"),
        ({"average": True, "method": "linear_program"}, "value or policy iteration"),
        ({"final_values": [0, 0]}, "need a horizon"),
        ({"initial_values": [0]}, "each of 2 states"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        solve(domains.RecyclingRobot().mdp, **options)


@pytest.mark.parametrize("discount", [0.99, 1])
def test_a_rare_end_takes_few_iterations(discount):
    rng = np.random.default_rng(0)
    chances, rewards = rng.dirichlet(np.ones(250), (250, 2)), -rng.random((250, 2))
    mdp = FiniteMDP(chances, rewards, discount, terminal=[0])
    found = solve(mdp)
    chances[0] = 0
    taken = np.arange(250), found.policy
    exact = np.linalg.solve(np.eye(250) - discount * chances[taken], rewards[taken])
    assert np.abs((rewards + discount * chances @ exact).max(axis=1) - exact).max() < 1e-9
    assert np.abs(found.values - exact).max() <= found.error_bound + 1e-10 < 2e-6
    assert found.iterations < 10
    assert np.allclose(evaluate_policy(mdp, lambda states: found.predict(states)).values, exact)


def test_a_long_chain_takes_few_exact_evaluations():
    mdp = domains.ChainWalk(20_000, discount=0.999).mdp
    found = solve(mdp)
    assert_array_equal(found.policy, np.arange(20_000) >= 10_000)
    backed = mdp.rewards + 0.999 * (mdp.transitions @ found.values).reshape(-1, 2)
    assert np.abs(backed.max(axis=1) - found.values).max() / (1 - 0.999) < 1e-6
    # Without sweeps, the turning point moves some 25 states at a time, of 10,000.
    assert found.iterations < 60
