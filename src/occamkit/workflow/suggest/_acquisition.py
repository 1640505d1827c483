"""Acquisition functions: the log utility of one more run, given those already chosen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import special

from occamkit._types import Array, Mask
from occamkit.workflow.suggest._draws import N_DRAWS, Conditional, Draws
from occamkit.workflow.suggest._front import Undominated, front_of
from occamkit.workflow.suggest._goals import Goal
from occamkit.workflow.suggest._inputs import Inputs
from occamkit.workflow.suggest._posteriors import Posterior, posterior_of

# Against a row's chance of meeting the limits, the weight of its being unlike those chosen.
_DIVERSITY = 0.25
# In spreads of the target: how near a value counts as hitting it.
_TOLERANCE = 0.05
# In spreads: below this gain, the better prediction wins.
_NEGLIGIBLE = 1e-7
# How far the reference point lies behind the front, as a share of its extent. Much nearer, and
# filling in the front would always pay better than extending it.
_MARGIN = 0.25
# In nats: no gain outweighs being likelier to fail than not.
_FAILURE_PENALTY = 30.0
# In standard deviations: how much worse than expected a failed run is taken to be.
_FAILURE_SHIFT = 1.0
_MOST_FAILED = 100


class Acquisition(ABC):
    """Scores rows. A score only falls as rows are added to the batch, or nearly so.

    measured : the goals whose limits are judged by the fitted model's own predictions.
    """

    seeks_front = False

    def __init__(self, inputs: Inputs, measured: Sequence[Goal]) -> None:
        self._inputs, self._measured = inputs, measured

    def __call__(self, rows: Array) -> Array:
        failure = self._inputs.space.chance_of_failure(self._inputs.in_space(rows))
        success = np.log1p(-np.minimum(failure, 1 - 1e-12)) - _FAILURE_PENALTY * (failure > 0.5)
        return self._log_utility(rows) + self._log_chance(rows) + success

    @abstractmethod
    def add(self, row: Array) -> None:
        """Allow for a row that will be run, and whose result is not known yet."""

    def add_failed(self, row: Array) -> None:
        """Allow for a run that failed, so that the uncertainty there attracts no more runs."""
        self.add(row)

    @abstractmethod
    def _log_utility(self, rows: Array) -> Array: ...

    def _log_chance(self, rows: Array) -> Array:
        logs = np.zeros(len(rows))
        for goal in self._measured:
            logs += goal.log_chance(self._inputs.design(goal.model.encoder_, rows))
        return logs


def acquisition_for(
    goals: Sequence[Goal], inputs: Inputs, probes: Array, rng: np.random.Generator, *, explore: bool
) -> Acquisition:
    """probes : a few hundred rows from all over the space, or of the candidates."""
    numbers = [goal for goal in goals if goal.classes is None]
    n_aims = 0 if explore else sum(abs(goal.sign) for goal in goals)
    posteriors = [posterior_of(goal, n_aims, inputs, probes, rng) for goal in numbers]
    limited = [goal for goal in goals if goal.is_limited]
    if explore:
        acquisition: Acquisition = VarianceReduction(inputs, limited, posteriors, probes)
    else:
        draws = {g: Draws(own, probes, rng) for g, own in zip(numbers, posteriors, strict=True)}
        if n_aims:
            classes = [goal for goal in goals if goal.classes is not None]
            acquisition = ExpectedImprovement(inputs, classes, draws, probes)
        else:
            acquisition = Feasibility(inputs, limited, draws)
    for row in inputs.widened(inputs.space.failed[-_MOST_FAILED:]):
        acquisition.add_failed(row)
    for row in inputs.widened(inputs.space.pending):
        acquisition.add(row)
    return acquisition


class Feasibility(Acquisition):
    """The chance of meeting every limit and hitting every value, times (1 - r^2) ** _DIVERSITY.

    r is the greatest posterior correlation with a chosen row: were that one to miss, so would this.
    Of a class, which has no such posterior, rows are alike where their inputs are.
    """

    def __init__(self, inputs: Inputs, measured: Sequence[Goal], draws: dict[Goal, Draws]) -> None:
        super().__init__(inputs, measured)
        self._draws, self._chosen = draws, inputs.reference[:0]
        self._geometry = inputs.geometry(self._chosen)
        self._bands = {g: _band(g, own) for g, own in draws.items() if g.value is not None}

    def add(self, row: Array) -> None:
        self._chosen = np.vstack([self._chosen, row])
        for own in self._draws.values():
            own.add(row)

    def _log_utility(self, rows: Array) -> Array:
        conditionals = {goal: own.at(rows) for goal, own in self._draws.items()}
        correlation = [own.correlation for own in conditionals.values()]
        mean = np.mean(
            correlation or [self._geometry.prior_correlation(rows, self._chosen)], axis=0
        )
        utility = _DIVERSITY * np.log1p(-(np.clip(mean, 0, 1 - 1e-12) ** 2))
        for goal, band in self._bands.items():
            # Among the rows that are sure to be near enough, the nearest wins.
            miss = (conditionals[goal].expected - band.mean()) / _TOLERANCE
            utility += _log_mean(_log_within(conditionals[goal], band)) - np.log1p(miss**2)
        return utility


class ExpectedImprovement(Acquisition):
    """The hypervolume that a row is expected to add to the front of the rows that meet the limits.

    It is exact given the function at the chosen rows, which is drawn. An observed row counts at
    its estimate, or at that of the nearest row which may still be run.
    """

    def __init__(
        self, inputs: Inputs, measured: Sequence[Goal], draws: dict[Goal, Draws], probes: Array
    ) -> None:
        super().__init__(inputs, measured)
        self._draws, self._aims = draws, [goal for goal in draws if goal.sign]
        self.seeks_front = len(self._aims) > 1
        self._bands = {goal: _band(goal, own) for goal, own in draws.items()}
        self._bands = {goal: band for goal, band in self._bands.items() if np.isfinite(band).any()}
        observed = inputs.within_reach(np.vstack([x.posterior.observed for x in draws.values()]))
        rows = observed if len(observed) else probes
        means = {goal: own.at(rows).means for goal, own in draws.items()}
        points, counts = self._points(means), self._counts(means, rows)
        reference = self._reference(points.mean(axis=0), counts.mean(axis=0) >= 0.5)
        # At its estimate, a leader's own variance would pass for a gain in running it again.
        merits = np.where(counts[..., None], points, points.min()).mean(axis=0)
        leaders = np.unique(merits.argmax(axis=0))[: len(observed) * self.seeks_front]
        counts[:, leaders] = False
        self._undominated = Undominated.above(reference, N_DRAWS).without_all(points, counts)
        for row in rows[leaders]:
            self.add(row)

    def add(self, row: Array) -> None:
        values = {goal: own.add(row)[:, None] for goal, own in self._draws.items()}
        self._undominated = self._undominated.without_all(
            self._points(values), self._counts(values, row[None])
        )

    def add_failed(self, row: Array) -> None:
        for goal, own in self._draws.items():
            own.add(row, -_FAILURE_SHIFT * goal.sign)

    def _log_utility(self, rows: Array) -> Array:
        conditionals = {goal: own.at(rows) for goal, own in self._draws.items()}
        means = np.array([goal.sign * conditionals[goal].means for goal in self._aims])
        stds = np.array([conditionals[goal].stds for goal in self._aims])
        merit = np.mean([goal.sign * conditionals[goal].expected for goal in self._aims], axis=0)
        least = np.log(_NEGLIGIBLE) * len(means) + np.arcsinh(merit)
        logs = np.logaddexp(np.log(self._undominated.expected_gain(means, stds) + 1e-300), least)
        for goal, band in self._bands.items():
            logs += _log_within(conditionals[goal], band)
        return _log_mean(logs)

    def _points(self, values: dict[Goal, Array]) -> Array:
        return np.dstack([goal.sign * values[goal] for goal in self._aims])

    def _counts(self, values: dict[Goal, Array], rows: Array) -> Mask:
        counts = np.tile(self._log_chance(rows) > np.log(0.5), (N_DRAWS, 1))
        for goal, (low, high) in self._bands.items():
            counts &= (low < values[goal]) & (values[goal] < high)
        return counts

    def _reference(self, points: Array, counts: Mask) -> Array:
        """Return the worst that is still of interest: an aim's own limit, or just behind the front.

        A front of few points says little of its extent, and then the reference lies further back.
        """
        front = front_of(points[counts])
        reference = points.min(axis=0) - 1
        if len(front) and self.seeks_front:
            reference = front.min(axis=0) - _MARGIN * np.ptp(front, axis=0) - 1 / len(front) ** 2
        for j, goal in enumerate(self._aims):
            if goal in self._bands and np.isfinite(limit := np.min(goal.sign * self._bands[goal])):
                reference[j] = limit
        return reference


class VarianceReduction(Acquisition):
    """The share of the variance over the whole space that a measurement would remove.

    That is the fall in the variance summed over the probes, on average over members and targets.
    """

    def __init__(
        self, inputs: Inputs, measured: Sequence[Goal], each: Sequence[Posterior], probes: Array
    ) -> None:
        super().__init__(inputs, measured)
        self._posteriors, self._n_probes, self._anchors = each, len(probes), probes
        self._solved = [self._solve(posterior) for posterior in each]

    def add(self, row: Array) -> None:
        self._anchors = np.vstack([self._anchors, row])
        self._solved = [self._solve(posterior) for posterior in self._posteriors]

    def _solve(self, posterior: Posterior) -> tuple[Array, Array, Array]:
        """Return the chosen rows' precision, covariance with the probes, and the total variance."""
        n, anchors = self._n_probes, self._anchors
        _, variances, covariances = posterior.moments(anchors, anchors[n:])
        noise = posterior.noise_variances + 1e-6 * variances.mean(axis=1)
        noisy = covariances[:, n:] + noise[:, None, None] * np.eye(len(anchors) - n)
        return np.linalg.inv(noisy), covariances[:, :n].mT, variances[:, :n].sum(axis=1)

    def _log_utility(self, rows: Array) -> Array:
        shares = np.full(len(rows), 1e-300)
        for posterior, (precision, across, total) in zip(
            self._posteriors, self._solved, strict=True
        ):
            _, variances, covariances = posterior.moments(rows, self._anchors)
            with_probes, with_chosen = np.split(covariances, [self._n_probes], axis=2)
            gains = with_chosen @ precision
            left = np.maximum(variances - np.sum(gains * with_chosen, axis=2), 1e-6 * variances)
            fall = np.sum((with_probes - gains @ across) ** 2, axis=2)
            fall /= left + posterior.noise_variances[:, None]
            shares += posterior.weights @ (fall / total[:, None])
        return np.log(shares)


def _band(goal: Goal, draws: Draws) -> Array:
    """Return the ends between which the function meets the goal's limits, or hits its value."""
    if goal.value is None:
        return draws.standardised(np.array([goal.above, goal.below]))
    return draws.standardised(np.array([goal.value])) + _TOLERANCE * np.array([-1, 1])


def _log_within(conditional: Conditional, band: Array) -> Array:
    """Return the log chance (S, n) of lying in a band, from the nearer tail for its digits."""
    low, high = np.clip((band[:, None, None] - conditional.means) / conditional.stds, -1e9, 1e9)
    low, high = np.where(low > -high, [-high, -low], [low, high])
    upper = special.log_ndtr(high)
    return upper + np.log(-np.expm1(np.minimum(special.log_ndtr(low) - upper, -1e-300)))


def _log_mean(logs: Array) -> Array:
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).mean(axis=0))
