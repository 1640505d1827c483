"""Learn the values of a short chain from experience, beside the exact ones.

Run: python examples/topics/value_learning.py (a few seconds)
"""

import numpy as np

from occamkit import rl

STATES, ALWAYS_RIGHT = np.arange(4), np.ones(4, dtype=int)


def bounded_value(state: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """A value that is not linear in its weights, and its gradient."""
    here = state[0] == STATES
    squashed = np.tanh(here @ weights)
    return 10 * squashed, 10 * (1 - squashed**2) * here


def main() -> None:
    chain = rl.domains.ChainWalk(4)
    discount = chain.discount
    followed = rl.collect(chain, 100, ALWAYS_RIGHT, max_steps=50, random_state=0)
    curve = rl.Differentiable(bounded_value, np.zeros(4))
    exact = rl.evaluate_policy(chain.mdp, ALWAYS_RIGHT).values
    print(f"Always going right:\n  {'exact':<22}{exact.round(1)}")
    for name, learner in {
        "a counted model": rl.ADP(discount=discount),
        "Monte Carlo": rl.MonteCarlo(discount=discount),
        "TD, in a table": rl.TD(discount=discount),
        "TD, cubic": rl.TD(lambda s: (s / 1.5 - 1) ** STATES, discount=discount),
        "TD, along a gradient": rl.TD(regressor=curve, discount=discount, learning_rate=0.001),
        "LSTD": rl.LSTD(discount=discount),
    }.items():
        print(f"  {name:<22}{learner.fit(followed).predict(STATES).round(1)}")
    log = rl.collect(chain, 100, max_steps=50, random_state=0)
    q_values = rl.LSTDQ(discount=discount).fit(log, ALWAYS_RIGHT).q_values(STATES)
    print(f"  {'LSTDQ, off the policy':<22}{q_values[:, 1].round(1)}")
    q_values = rl.rollout_values(
        chain, STATES, ALWAYS_RIGHT, n_rollouts=200, horizon=50, random_state=0
    )
    print(f"  {'rollouts':<22}{q_values[:, 1].round(1)}")

    print(f"The best moves, where 1 is right:\n  {'exact':<22}{rl.solve(chain.mdp).policy}")
    fading = rl.EpsilonGreedy(rl.Harmonic(1.0, delay=100))
    budget = {"steps": 5000, "random_state": 0}
    for name, agent in {
        "SARSA": rl.SARSA(exploration=fading, **budget),
        "Q-learning": rl.QLearning(exploration=fading, **budget),
        "greedy but optimistic": rl.QLearning(
            exploration=rl.EpsilonGreedy(0), initial_value=10, **budget
        ),
    }.items():
        print(f"  {name:<22}{agent.fit(chain).predict(STATES)}")


if __name__ == "__main__":
    main()
