"""Minimax-Q and minimax LSPI on grid soccer, beside the exact solution."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

SEEDS = range(3)
GAMES = 20_000


def run() -> Iterator[bool]:
    game = rl.domains.Soccer()
    states, exact = game.states(), rl.solve_game(game.model())
    heading("Soccer. Littman's minimax-Q won 99.3% of the decided games against random moves.")

    def report(name: str, agent: rl.MinimaxQ | rl.MinimaxLSPI, seed: int) -> tuple[float, float]:
        # Calling a draw with probability 0.1 at each step weighs a game as the discount does.
        games = rl.evaluate(game.against(), agent, GAMES, random_state=seed).discounted_returns
        won = games[games > 0].sum() / np.abs(games).sum()
        error = np.abs(agent.values(states) - exact.values).mean()
        print(f"  {name}, seed {seed}: wins {won:.1%}; mean |V - V*| {error:.3f}", flush=True)
        return won, error

    results = []
    for seed in SEEDS:
        agent = rl.MinimaxQ(1_000_000, random_state=seed).fit(game)
        results.append(report("minimax-Q, 1,000,000 steps", agent, seed))
        starts = np.repeat(states, 500, axis=0)
        log = rl.collect(game, starts=starts, max_steps=1, random_state=seed)
        agent = rl.MinimaxLSPI(game.standard_basis(), random_state=seed).fit(log)
        results.append(report(f"minimax LSPI, {len(log):,} steps", agent, seed))
    won, errors = np.array(results).T
    yield goal("least share won", won.min(), at_least=0.95)
    yield goal("largest mean error", errors.max(), at_most=0.05)
