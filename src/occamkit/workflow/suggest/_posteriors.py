"""The posterior over a target's latent function, as a mixture of K Gaussian processes."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from occamkit._types import Array
from occamkit.gp.table._averaged import AveragedGP, Observations
from occamkit.workflow.ensemble._latent import LatentStack
from occamkit.workflow.suggest._goals import Goal
from occamkit.workflow.suggest._inputs import Inputs
from occamkit.workflow.suggest._members import LatentPosterior
from occamkit.workflow.suggest._runs import Runs

if TYPE_CHECKING:
    from occamkit.workflow._model import TableModel

_DRAWS, _FEWEST_DRAWS, _CELLS = 8, 3, 600_000
# The hyperparameters start from their prior, and each row may pull them further from it.
_STEPS, _ROWS_A_STEP, _MOST_STEPS = 4, 6, 14
# Where a warp turns from linear to logarithmic, in ranges from the best result, and its log prior.
_WARPS = {0.3: -1.0, 0.1: -2.0, 0.02: -4.0}
# In standard deviations: how much worse than the runs' mean the prior mean is. A campaign's runs
# are chosen to be good, so their own mean would flatter every place that is far from them.
_PESSIMISM = 2.0
_LATENT_GRID = np.sinh(np.linspace(-7, 7, 4001))


class Posterior(ABC):
    """weights, noise_variances : (K,).

    observed : the rows that were measured, as far as the model keeps them.
    """

    weights: Array
    noise_variances: Array
    observed: Array

    @abstractmethod
    def moments(self, rows: Array, others: Array) -> tuple[Array, Array, Array]:
        """Return the means and variances (K, n), and the covariances with `others` (K, n, m)."""

    @abstractmethod
    def on_scale(self, values: Array) -> Array:
        """Return what the function is where the target has these values."""


def posterior_of(
    goal: Goal, n_aims: int, inputs: Inputs, probes: Array, rng: np.random.Generator
) -> Posterior:
    """n_aims : how many targets are being raised or lowered. probes : rows from all over."""
    model = goal.model
    if model.runs_ is None:
        return StackPosterior(model, inputs, probes)
    sign = goal.sign if n_aims else 0
    # The volume under a front is measured in the targets' own units.
    return RunsPosterior(model, model.runs_, inputs, sign, rng, may_warp=n_aims == 1)


class RunsPosterior(Posterior):
    """For a few runs: a Gaussian process of its own, since they are too few to choose a model.

    sign : 1 if higher is better, -1 if lower is, or else 0. The prior mean lies on the worse side.
    may_warp : that side may be compressed, so that a few dreadful results do not hide how the good
        ones differ.
    """

    def __init__(
        self,
        model: "TableModel",
        runs: Runs,
        inputs: Inputs,
        sign: int,
        rng: np.random.Generator,
        *,
        may_warp: bool,
    ) -> None:
        self.observed = inputs.rows_of(runs)
        self._model, self._y, self._geometry = model, runs.y, inputs.geometry(self.observed)
        self._best, self._range = runs.y.max() if sign > 0 else runs.y.min(), np.ptp(runs.y) or 1.0
        warps = {np.inf: 0.0} | (_WARPS if may_warp and sign and not runs.variances.any() else {})
        targets = np.column_stack([self._warped(runs.y, bend) for bend in warps])
        centers, spreads = targets.mean(axis=0), targets.std(axis=0) + 1e-100
        slopes = [-np.log1p((targets[:, 0] / bend) ** 2).sum() / 2 for bend in warps]
        log_odds = np.add(slopes, list(warps.values())) - len(runs.y) * np.log(spreads)
        X, geometry = self._geometry(self.observed), self._geometry
        known = runs.variances / (self._range * spreads[0]) ** 2
        centers -= _PESSIMISM * sign * spreads
        targets = (targets - centers) / spreads
        rows = Observations(
            X, geometry.is_level, geometry.shares, targets, log_odds, runs.weights, known
        )
        n_draws = int(np.clip(_CELLS // (X.size * len(X)), _FEWEST_DRAWS, _DRAWS))
        n_steps = min(_STEPS + len(X) // _ROWS_A_STEP, _MOST_STEPS)
        self._gp = gp = AveragedGP.fit(rows, n_draws, n_steps, rng)
        self._warp = list(warps)[gp.warp], centers[gp.warp], spreads[gp.warp]
        self.weights, self.noise_variances = np.full(n_draws, 1 / n_draws), gp.noise_variances

    def moments(self, rows: Array, others: Array) -> tuple[Array, Array, Array]:
        return self._gp.moments(self._geometry(rows), self._geometry(others))

    def on_scale(self, values: Array) -> Array:
        bend, center, spread = self._warp
        return (self._warped(_latent(self._model, values, self._y), bend) - center) / spread

    def _warped(self, y: Array, bend: float) -> Array:
        scaled = (y - self._best) / self._range
        return scaled if bend == np.inf else bend * np.arcsinh(scaled / bend)


class StackPosterior(Posterior):
    """For a large table or an equation: the members whose variance grows away from the data."""

    def __init__(self, model: "TableModel", inputs: Inputs, probes: Array) -> None:
        members = LatentPosterior.of(model.ensemble_)
        self._members = [one for one in members if one.has_epistemic_variance] or members
        self._model, self._inputs = model, inputs
        self.weights = np.array([one.weight for one in self._members])
        self.weights /= self.weights.sum()
        self.observed = inputs.widened(inputs.space.observed)
        means, variances, _ = self.moments(probes, probes[:0])
        # Only `VarianceReduction` needs the noise, and only roughly.
        self.noise_variances, self._usual = np.median(variances, axis=1), means.ravel()

    def moments(self, rows: Array, others: Array) -> tuple[Array, Array, Array]:
        encoder, inputs = self._model.encoder_, self._inputs
        designs = [inputs.design(encoder, own) for own in (rows, others)]
        each = (member.unwarped_moments(*designs) for member in self._members)
        means, variances, covariances = map(np.array, zip(*each, strict=True))
        return means, np.maximum(variances, (1e-12 * means) ** 2 + 1e-200), covariances

    def on_scale(self, values: Array) -> Array:
        return _latent(self._model, values, self._usual)


def _latent(model: "TableModel", values: Array, usual: Array) -> Array:
    """Return the latent values at which a `Family` typically gives these; else the values."""
    if not isinstance(stack := model.ensemble_.parts()[0][1], LatentStack):
        return values
    grid = usual.mean() + (usual.std() or 1.0) * _LATENT_GRID
    with np.errstate(all="ignore"):
        found = np.interp(values, stack.family.typical(grid)[:, 0], grid)
    return np.where(np.isfinite(values), found, values)
