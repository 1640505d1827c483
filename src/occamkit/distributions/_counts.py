"""Distributions of counts, of successes out of trials, and of the proportion behind those."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from occamkit._types import Array, Indices, Mask
from occamkit.distributions._arguments import as_finite, normalized, require
from occamkit.distributions._counting import (
    NO_DISPERSION,
    log_beta_binomial,
    log_negative_binomial,
)
from occamkit.distributions._predictive import Predictive, interval_ends
from occamkit.errors import InputError

_BLOCK = 2**10
_TINY, _NEARLY_ONE = 1e-300, 1 - 2.0**-53
# Up to this many terms from either end, a beta-binomial's probabilities are added up.
_MOST_TERMS = 100
_SCORES, _SCORE_WEIGHTS = special.roots_hermitenorm(12)
_HALVINGS, _NEWTON_STEPS = 1100, 15


@dataclass(init=False, eq=False)
class Blend(Predictive):
    """A mixture of k distributions of one form. Every other field is (k, n)."""

    weights: Array
    is_discrete: ClassVar[bool] = True
    _signed: ClassVar[tuple[str, ...]] = ()

    def _store(self, weights: ArrayLike | None, **parameters: ArrayLike) -> None:
        arrays = [np.atleast_2d(as_finite(values, name)) for name, values in parameters.items()]
        self.weights = normalized(
            as_finite([1] if weights is None else weights, "weights"), "weights"
        )
        try:
            shape = np.broadcast_shapes((self.weights.size, 1), *(one.shape for one in arrays))
        except ValueError:
            shape = ()
        if self.weights.ndim != 1 or shape[:-1] != self.weights.shape:
            listed = ", ".join(f"{k} {np.shape(v)}" for k, v in parameters.items())
            raise InputError(
                "Each parameter needs one number, one per row (n,), or (k, n) with k weights. "
                f"Got {listed}."
            )
        for name, array in zip(parameters, arrays, strict=True):
            if name not in self._signed:
                require(array >= 0, array, name, "zero or positive")
            setattr(self, name, np.broadcast_to(array, shape))

    def __len__(self) -> int:
        return getattr(self, fields(self)[1].name).shape[1]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts, which have the same weights, in turn."""
        whole = copy.copy(parts[0])
        for field in fields(whole)[1:]:
            setattr(whole, field.name, np.hstack([getattr(one, field.name) for one in parts]))
        return whole

    def mean(self) -> Array:
        return self._average(self._moments()[0])

    def variance(self) -> Array:
        means, variances = self._moments()
        return self._average(variances + (means - self._average(means)) ** 2)

    def logpdf(self, y: ArrayLike) -> Array:
        """Return the log probability of a count, or the log density of a proportion."""

        def mixed(dist: Self, y: Array) -> Array:
            valid = np.isfinite(y) & (y >= 0) & (y <= dist._top())
            valid &= (y == np.floor(y)) | (not dist.is_discrete)
            logs = dist._log_masses(np.where(valid, y, 0)) + np.log(dist.weights)[:, None]
            return np.where(valid, np.logaddexp.reduce(logs), -np.inf)

        return self._each(mixed, self._argument(y, "y"))

    def cdf(self, y: ArrayLike) -> Array:
        return self._each(type(self)._cdf, self._argument(y, "y"))

    def icdf(self, q: ArrayLike) -> Array:
        """Return the least y with P(Y <= y) >= q."""
        q = self._argument(q, "q")
        require((q >= 0) & (q <= 1), q, "q", "a probability from 0 to 1")
        return self._each(type(self)._bisect, q)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        # One search for both ends.
        lower, upper = self.icdf(np.reshape(interval_ends(level), (2, 1)))
        return lower, upper

    @np.errstate(all="ignore")
    def _each(self, function: Callable[[Self, Array], Array], values: Array) -> Array:
        """Apply a function of one value a row to values of any shape, a block at a time."""
        values, rows = np.broadcast_arrays(values, np.arange(len(self)))
        result = np.empty(rows.shape)
        for start in range(0, result.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            result.flat[block] = function(self._take(rows.flat[block]), values.flat[block])
        return result

    def _cdf(self, y: Array) -> Array:
        y, top = np.floor(y) if self.is_discrete else y, self._top()
        result, rows = np.where(y >= top, 1.0, 0.0), np.flatnonzero((y >= 0) & (y < top))
        result[rows] = self._average(self._take(rows)._cdfs(y[rows])).clip(0, 1)
        return result

    def _bisect(self, q: Array) -> Array:
        mean, std, top = self.mean(), self.std(), self._top()
        # Cantelli's inequality brackets the quantile. It stays in (low, high].
        low = np.fmax(mean - std * np.sqrt((1 - q) / q), 0)
        high = np.where(q == 0, 0, np.fmin(mean + std * np.sqrt(q / (1 - q)), top))
        if self.is_discrete:
            low, high = np.ceil(low) - 1, np.ceil(high)
        guess = np.full(len(q), np.nan)
        for count in range(_HALVINGS):
            # A long tail makes the bracket many powers of ten wide.
            floor = np.maximum(low, 1 if self.is_discrete else _TINY)
            middle = np.where(high > 1e3 * floor, np.sqrt(floor * high), (low + high) / 2)
            middle = np.floor(middle) if self.is_discrete else middle
            middle = np.where(
                (low < guess) & (guess < high) & (count < _NEWTON_STEPS), guess, middle
            )
            is_open = (low < middle) & (middle < high) & (high - low > 1e-10 * high)
            if not len(rows := np.flatnonzero(is_open & (q < 1))):
                break
            dist, y = self._take(rows), middle[rows]
            excess = dist._cdf(y) - q[rows]
            low[rows], high[rows] = np.where(excess < 0, (y, high[rows]), (low[rows], y))
            if not self.is_discrete:
                guess[rows] = y - excess / dist._average(np.exp(dist._log_masses(y)))
                done = rows[np.abs(excess) < 1e-10 * np.minimum(q, 1 - q)[rows]]
                low[done] = high[done] = middle[done]
        return high

    def _average(self, values: Array) -> Array:
        # Summed in order, so that a row's result does not depend on its batch.
        return np.add.reduce([w * own for w, own in zip(self.weights, values, strict=True)])

    def _take(self, rows: Indices) -> Self:
        taken = copy.copy(self)
        for field in fields(self)[1:]:
            setattr(taken, field.name, getattr(self, field.name)[:, rows])
        return taken

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        parts = rng.choice(len(self.weights), (size, len(self)), p=self.weights)
        chosen = (getattr(self, one.name)[parts, np.arange(len(self))] for one in fields(self)[1:])
        return self._draw(rng, *chosen)

    @abstractmethod
    def _top(self) -> Array:
        """Return each row's greatest possible value."""

    @abstractmethod
    def _moments(self) -> tuple[Array, Array]:
        """Return the components' means and variances."""

    @abstractmethod
    def _log_masses(self, y: Array) -> Array: ...

    @abstractmethod
    def _cdfs(self, y: Array) -> Array: ...

    @abstractmethod
    def _draw(self, rng: np.random.Generator, *parameters: Array) -> Array: ...


@dataclass(init=False, eq=False)
class NegativeBinomial(Blend):
    """Counts with mean `rate` and variance rate + dispersion rate². At 0 it is a Poisson.

    Below 0, down to -1 / rate, it is a binomial of -1 / dispersion trials. A fraction of a trial
    is the chance of one more, which keeps the mean and adds at most 1/4 to the variance.

    Each parameter is a number or (n,). With `weights` (k,), they are (k, n) and make a mixture.
    """

    rate: Array
    dispersion: Array
    _signed = ("dispersion",)

    def __init__(
        self, rate: ArrayLike, dispersion: ArrayLike = 0.0, weights: ArrayLike | None = None
    ) -> None:
        self._store(weights, rate=rate, dispersion=dispersion)
        sound = self.dispersion * self.rate >= -1 - 1e-12
        require(sound, self.dispersion, "dispersion", "at least -1 / rate")

    def _top(self) -> Array:
        tops, narrow = np.where(self.rate > 0, np.inf, 0.0), self._narrow()
        tops[narrow] = np.ceil(-1 / self.dispersion[narrow])
        return tops.max(axis=0)

    def _moments(self) -> tuple[Array, Array]:
        variances, narrow = self.rate * (1 + self.dispersion * self.rate), self._narrow()
        _, extra, p = _binomials(self.rate[narrow], self.dispersion[narrow])
        variances[narrow] = variances[narrow].clip(0) + p**2 * extra * (1 - extra)
        return self.rate, variances

    def _log_masses(self, y: Array) -> Array:
        logs = log_negative_binomial(y, np.log(np.maximum(self.rate, _TINY)), self.dispersion)
        if (narrow := self._narrow()).any():
            k, (n, extra, p) = (
                (y + 0 * logs)[narrow],
                _binomials(self.rate[narrow], self.dispersion[narrow]),
            )
            fewer, more = (
                np.where(k <= trials, log_beta_binomial(k, trials, p, 1 - p, 0.0), -np.inf)
                for trials in (n, n + 1)
            )
            logs[narrow] = np.logaddexp(np.log1p(-extra) + fewer, np.log(extra) + more)
        return logs

    def _cdfs(self, y: Array) -> Array:
        r = 1 / np.maximum(self.dispersion, NO_DISPERSION)
        # Of x and 1 - x, the smaller keeps its digits.
        small, narrow = self.rate < r, self._narrow()
        a, b = np.where(small, y + 1, r), np.where(small, r, y + 1)
        x = np.minimum(self.rate, r) / (self.rate + r)
        tails = special.betainc(a, b, x, out=np.zeros(x.shape), where=~narrow)
        cdfs = np.where(small, 1 - tails, tails)
        if narrow.any():
            k, (n, extra, p) = (
                (y + 0 * x)[narrow],
                _binomials(self.rate[narrow], self.dispersion[narrow]),
            )
            fewer, more = (
                np.where(k < trials, special.betainc(k + 1, trials - k, p), 0)
                for trials in (n, n + 1)
            )
            cdfs[narrow] = 1 - fewer - extra * (more - fewer)
        return cdfs

    def _draw(self, rng: np.random.Generator, *parameters: Array) -> Array:
        (rate, dispersion), r = parameters, 1 / np.maximum(parameters[1], NO_DISPERSION)
        counts = rng.poisson(np.minimum(rng.gamma(r, rate / r), 1e18)).astype(np.float64)
        narrow = dispersion < -NO_DISPERSION
        n, extra, p = _binomials(rate[narrow], dispersion[narrow])
        counts[narrow] = rng.binomial(n.astype(np.int64) + (rng.random(len(n)) < extra), p)
        return counts

    def _narrow(self) -> Mask:
        return self.dispersion < -NO_DISPERSION


@dataclass(init=False, eq=False)
class Beta(Blend):
    """A proportion with mean p = `proportion`: Beta(p / dispersion, (1 - p) / dispersion).

    Each parameter is a number or (n,). With `weights` (k,), they are (k, n) and make a mixture.
    """

    proportion: Array
    dispersion: Array
    is_discrete = False

    def __init__(
        self, proportion: ArrayLike, dispersion: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        self._store(weights, proportion=proportion, dispersion=dispersion)
        require(self.proportion <= 1, self.proportion, "proportion", "from 0 to 1")

    def _top(self) -> Array:
        return np.ones(len(self))

    def _moments(self) -> tuple[Array, Array]:
        p = self.proportion
        return p, p * (1 - p) * self.dispersion / (1 + self.dispersion)

    def _log_masses(self, y: Array) -> Array:
        a, b = _shapes(self.proportion, self.dispersion)
        return special.xlogy(a - 1, y) + special.xlog1py(b - 1, -y) - special.betaln(a, b)

    def _cdfs(self, y: Array) -> Array:
        return special.betainc(*_shapes(self.proportion, self.dispersion), y)

    def _draw(self, rng: np.random.Generator, *parameters: Array) -> Array:
        return rng.beta(*_shapes(*parameters))


@dataclass(init=False, eq=False)
class BetaBinomial(Blend):
    """Successes out of `trials`, whose chance is `Beta(proportion, dispersion)`.

    At a dispersion of 0 it is a binomial. Each parameter is a number or (n,). With `weights`
    (k,), they are (k, n) and make a mixture.
    """

    trials: Array
    proportion: Array
    dispersion: Array

    def __init__(
        self,
        trials: ArrayLike,
        proportion: ArrayLike,
        dispersion: ArrayLike = 0.0,
        weights: ArrayLike | None = None,
    ) -> None:
        self._store(weights, trials=trials, proportion=proportion, dispersion=dispersion)
        require(self.proportion <= 1, self.proportion, "proportion", "from 0 to 1")
        sound = self.trials == np.floor(self.trials[0])
        require(sound, self.trials, "trials", "one whole number per row")

    def _top(self) -> Array:
        return self.trials[0]

    def _moments(self) -> tuple[Array, Array]:
        n, p, d = self.trials, self.proportion, self.dispersion
        return n * p, n * p * (1 - p) * (1 + n * d) / (1 + d)

    def _log_masses(self, y: Array) -> Array:
        p = self.proportion.clip(_TINY, _NEARLY_ONE)
        return log_beta_binomial(y, self.trials, p, 1 - p, self.dispersion)

    def _cdfs(self, y: Array) -> Array:
        n, (a, b) = self._top(), _shapes(self.proportion, self.dispersion)
        # At most y successes are more than n - y - 1 failures, which may be fewer terms.
        turned = 2 * y >= n
        k, a, b = np.where(turned, n - y - 1, y), np.where(turned, b, a), np.where(turned, a, b)
        tails = np.empty(a.shape)
        for rows, method in ((k < _MOST_TERMS, _summed), (k >= _MOST_TERMS, _integrated)):
            if rows.any():
                tails[:, rows] = method(k[rows], n[rows], a[:, rows], b[:, rows])
        return np.where(turned, 1 - tails, tails)

    def _draw(self, rng: np.random.Generator, *parameters: Array) -> Array:
        chances = rng.beta(*_shapes(*parameters[1:]))
        return rng.binomial(parameters[0].astype(np.int64), chances).astype(np.float64)


def _binomials(rate: Array, dispersion: Array) -> tuple[Array, Array, Array]:
    """Return the whole trials, the chance of one more, and the chance of a success."""
    extra, trials = np.modf(-1 / dispersion)
    return trials, extra, (-dispersion * rate).clip(_TINY, _NEARLY_ONE)


def _shapes(proportion: Array, dispersion: Array) -> tuple[Array, Array]:
    r, p = 1 / np.maximum(dispersion, NO_DISPERSION), proportion.clip(1e-200, _NEARLY_ONE)
    return r * p, r * (1 - p)


def _summed(k: Array, n: Array, a: Array, b: Array) -> Array:
    """Return P(at most k of n), each term from the one before."""
    first = np.exp(log_beta_binomial(0 * k, n, a / (a + b), b / (a + b), 1 / (a + b)))
    j = np.arange(k.max())[:, None, None]
    ratios = (a + j) / (b + np.maximum(n - j - 1, 0)) * np.where(j < k, (n - j) / (j + 1), 0)
    return np.cumprod(np.concatenate([first[None], ratios]), axis=0).cumsum(axis=0)[-1]


def _integrated(k: Array, n: Array, a: Array, b: Array) -> Array:
    """Return P(at most k of n) = P(Beta(a, b) < Beta(k + 1, n - k)).

    The rule runs over the log odds of the narrower of the two, which are nearly normal.
    """
    own = 1 / a + 1 / b < 1 / (k + 1) + 1 / (n - k)
    c, d = np.where(own, a, k + 1), np.where(own, b, n - k)
    scores = _SCORES[:, None, None]
    odds = np.log(c / d) + np.sqrt(1 / c + 1 / d) * scores
    # The density over a normal's, from its series about the mode, whose digits do not cancel.
    p, step = c / (c + d), np.sqrt(1 / c + 1 / d) * scores
    excess = scores**2 * step * ((2 * p - 1) / 6 - (1 - 6 * p * (1 - p)) * step / 24)
    weights = _SCORE_WEIGHTS[:, None, None] * np.exp(excess)
    below = special.betainc(np.where(own, k + 1, a), np.where(own, n - k, b), special.expit(odds))
    return (weights * np.where(own, 1 - below, below)).sum(axis=0) / weights.sum(axis=0)
