"""What an experiment is worth, given the experiments already chosen. Scores are logarithms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from scipy.stats import qmc

from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.workflow.candidates._predictors import Average
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.stacking._ensemble import Ensemble
from occamkit.workflow.suggest._beliefs import Belief
from occamkit.workflow.targets._calibrator import Link

Score = Callable[[Design], Array]

_DRAWS = 32
# Against a row's chance of meeting a limit, the weight of its being unlike those chosen.
_VARIETY = 0.25
# As a share of the range of predictions: below this gain, the better prediction wins.
_NEGLIGIBLE = 1e-6
# In scales: beyond this, a Student-t's tail is a power, whose logarithm cannot underflow.
_FAR = 100.0
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class _Voter:
    belief: Belief
    link: Link
    weight: float
    index: int


def _voters(ensemble: Ensemble) -> list[_Voter]:
    """Return the members that tell one row from another, or else the one that does not."""
    parts = enumerate(zip(ensemble.members, ensemble.links, ensemble.weights, strict=True))
    voters = [
        _Voter(Belief.of(member), link, weight, index)
        for index, (member, link, weight) in parts
        if isinstance(link, Link)
    ]
    return [voter for voter in voters if not isinstance(voter.belief.model, Average)] or voters


class Improvement:
    """The expected improvement of the function f, which a row x adds to the chosen rows P:

        E[max(f(x) - max(best, f(P)), 0)]

    It is exact given f(P), which is drawn. Each member has its own `best`: its estimate at the
    best observed row, or at the best row within reach if that is less.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        sign: int,
        extremes: Array | None,
        within_reach: Design,
        rng: np.random.Generator,
    ) -> None:
        self._voters, self._sign, self._rng = _voters(ensemble), sign, rng
        means = sign * np.array([voter.belief.mean(within_reach) for voter in self._voters])
        self._bests = means.max(axis=1)
        self._ranges = np.ptp(means, axis=1) + 1e-12 * np.abs(self._bests) + 1e-150
        if extremes is not None:
            known = np.max(sign * extremes, axis=1)[[voter.index for voter in self._voters]]
            self._bests = np.minimum(self._bests, known)

    def given(self, chosen: Design) -> Score:
        draws = np.zeros((0, 1))
        if len(chosen):
            points = qmc.Sobol(len(chosen), seed=self._rng).random(_DRAWS)
            draws = special.ndtri(np.clip(points.T, 1e-9, 1 - 1e-9))
        scores = [
            self._of_member(voter, best, span, chosen, draws)
            for voter, best, span in zip(self._voters, self._bests, self._ranges, strict=True)
        ]
        return lambda design: np.logaddexp.reduce([score(design) for score in scores])

    def _of_member(
        self, voter: _Voter, best: float, span: float, chosen: Design, draws: Array
    ) -> Score:
        link, sign = voter.link, self._sign
        # Held-out errors say how much too sure the member is.
        width = link.scale * special.stdtrit(link.df, special.ndtr(1))
        log_weight = np.log(voter.weight)
        if link.warp is not None:
            # Back to the target's units, by the warp's slope at the best row.
            target = max(
                float(link.warp.inverse(sign * best)), np.nextafter(link.warp.domain[0], 1)
            )
            log_weight -= link.warp.log_derivative(target)
        bars, whitener = np.full(draws.shape[1], best), np.zeros((0, 0))
        if len(chosen):
            means, _, covariance = voter.belief.moments(chosen, chosen)
            sizes, axes = linalg.eigh(covariance)
            roots = np.sqrt(np.maximum(sizes, 1e-8 * abs(sizes[-1]) + _TINY))
            bars = np.max(sign * means[:, None] + width * (axes * roots) @ draws, axis=0)
            bars, whitener = np.maximum(bars, best), axes / roots

        def score(design: Design) -> Array:
            means, variances, covariance = voter.belief.moments(design, chosen)
            leads = sign * means[:, None] - bars
            left = variances
            if len(chosen):
                shared = matmul(covariance, whitener)
                leads += width * matmul(shared, draws)
                left = np.maximum(variances - np.sum(shared**2, axis=1), 1e-8 * variances)
            stds = np.maximum(width * np.sqrt(left), 1e-12 * np.abs(leads).max(axis=1) + _TINY)
            gains = log_unit_improvement(leads / stds[:, None])
            top = gains.max(axis=1)
            average = top + np.log(np.exp(gains - top[:, None]).mean(axis=1))
            least = np.log(_NEGLIGIBLE * span) + np.minimum((sign * means - best) / span, 1)
            return log_weight + np.logaddexp(np.log(stds) + average, least)

        return score


def log_unit_improvement(z: Array) -> Array:
    """Return log E[max(z + e, 0)] for a standard normal e, even where it would underflow."""
    size = np.abs(z)
    # E = pdf(z) (1 - |z| Mills(|z|)) + max(z, 0), and the bracket tends to 1 / z^2.
    bracket = 1 - size * np.sqrt(np.pi / 2) * special.erfcx(size / np.sqrt(2))
    bracket = np.where(size < 1e4, bracket, 1 / (1 + size**2))
    below = np.log(bracket) - 0.5 * (size**2 + np.log(2 * np.pi))
    return np.where(z > 0, np.log(np.exp(below) + size + _TINY), below)


class Chance:
    """The chance that a measurement lies beyond `limit`, times (1 - r^2) ** _VARIETY.

    r is the function's greatest posterior correlation with a chosen row: were that one to fail,
    so would this.
    """

    def __init__(self, ensemble: Ensemble, sign: int, limit: float) -> None:
        self._members, self._voters = ensemble.members, _voters(ensemble)
        self._sign, self._limit = sign, limit

    def given(self, chosen: Design) -> Score:
        return lambda design: self._log_chance(design) + self._log_novelty(design, chosen)

    def _log_chance(self, design: Design) -> Array:
        chances = []
        for voter in self._voters:
            link, limit = voter.link, self._limit
            means, stds = self._members[voter.index].outputs(design).T[:2]
            if link.noise is not None:
                stds = stds * link.noise(design.logged, means)
            if link.warp is not None:
                limit = float(link.warp.forward(max(limit, np.nextafter(link.warp.domain[0], 1))))
            margins = self._sign * (means - limit) / (link.scale * stds)
            near = voter.weight * special.stdtr(link.df, np.maximum(margins, -_FAR))
            chances.append(np.log(near) - link.df * np.log(np.clip(-margins / _FAR, 1, 1e300)))
        return np.logaddexp.reduce(chances)

    def _log_novelty(self, design: Design, chosen: Design) -> Array | float:
        if not len(chosen):
            return 0.0
        correlations = []
        for voter in self._voters:
            _, variances, covariance = voter.belief.moments(design, chosen)
            theirs = voter.belief.moments(chosen, chosen)[1]
            correlations.append(covariance / (np.outer(variances**0.5, theirs**0.5) + _TINY))
        blended = np.average(correlations, axis=0, weights=[v.weight for v in self._voters])
        return _VARIETY * np.log1p(-(np.clip(blended.max(axis=1), 0, 1 - 1e-12) ** 2))


Goal = Improvement | Chance
