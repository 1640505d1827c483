"""Where the next rollouts start."""

from typing import Any

import numpy as np

from occamkit._arrays import as_input_errors
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.rl.experience import collect
from occamkit.rl.rollout._policy import ClassifierPolicy, vectors_of

# A state's neighbours lie about this fraction of the region away.
_SPREAD = 0.05
_CANDIDATES = 20


class Region:
    """A box of states. In a finite domain they are whole numbers."""

    def __init__(self, simulator: Any, bounds: Any, rng: np.random.Generator) -> None:
        self.simulator, self.rng = simulator, rng
        with as_input_errors():
            box = np.array((simulator.low, simulator.high) if bounds is None else bounds, float)
        d = len(simulator.low)
        if box.shape != (2, d) or not (np.isfinite(box).all() and (box[0] <= box[1]).all()):
            raise InputError(
                f"region must be (low, high), each with {d} finite numbers and the lower first, "
                f"not {box.tolist()}."
            )
        self.low, self.high = box
        self.whole = hasattr(simulator, "n_states")

    def uniform(self, n: int) -> Array:
        pad = 0.5 * self.whole
        return self._inside(self.rng.uniform(self.low - pad, self.high + pad, (n, len(self.low))))

    def near(self, states: Array) -> Array:
        spread = np.maximum(_SPREAD * (self.high - self.low), self.whole)
        return self._inside(self.rng.normal(states, spread))

    def _inside(self, states: Array) -> Array:
        return np.clip(np.rint(states) if self.whole else states, self.low, self.high)

    def visited(self, n: int, policy: Any, max_steps: int) -> Array:
        """Return states from the policy's own episodes, with a few random actions in them."""
        log = collect(
            self.simulator, 20, policy, epsilon=0.1, max_steps=max_steps, random_state=self.rng
        )
        return self.rng.choice(log.states, n, replace=len(log) < n)

    def near_vectors(self, n: int, policy: ClassifierPolicy) -> Array:
        """Return states near the classifiers' support or relevance vectors."""
        found = [np.zeros((0, len(self.low)))]
        for model in policy.classifiers:
            if isinstance(model, bool):
                continue
            vectors = vectors_of(model)
            if vectors is None:
                raise InputError(
                    f'sampling="support" needs support or relevance vectors, which a '
                    f'{type(model).__name__} lacks. Use sampling="advantage" with a regressor.'
                )
            found.append(vectors)
        centers = np.vstack(found)
        return self.near(self.rng.choice(centers, n)) if len(centers) else self.uniform(n)

    def near_switches(self, n: int, policy: ClassifierPolicy, advantage: Any) -> Array:
        """Return states beside a change of action, in proportion to their predicted advantage."""
        states = self.uniform(_CANDIDATES * n)
        switches = states[policy.predict(states) != policy.predict(self.near(states))]
        weights = np.maximum(advantage.predict(switches), 0) if len(switches) else np.zeros(0)
        if not weights.any():
            return states[:n]
        few = bool(np.count_nonzero(weights) < n)
        return self.rng.choice(switches, n, replace=few, p=weights / weights.sum())
