"""An evaluation learned by self-play, against disc counting at the same depth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import goal, heading
from occamkit import rl

STUDIES = (
    (rl.domains.Othello(opening_moves=6), range(3), (1, 2, 3)),
    (rl.domains.Othello(10, n_blocked=4, opening_moves=6), range(1), (2,)),
)


def run() -> Iterator[bool]:
    for game, seeds, depths in STUDIES:
        heading(f"{game}: share of 200 games won. The lectures give no figure.")
        counter, shares = rl.domains.OthelloPlayer(size=game.size), []
        for seed in seeds:
            learned = counter.self_taught(game, random_state=seed)
            for depth in depths:
                pair = (replace(player, depth=depth) for player in (learned, counter))
                leads = game.match(*pair, games=200, random_state=1000 + seed)
                shares.append(np.mean(leads > 0))
                result = f"{shares[-1]:.1%}, mean lead {leads.mean():.1f} discs"
                print(f"  seed {seed}, depth {depth}: {result}", flush=True)
        yield goal("least share won", min(shares), at_least=0.7)
