"""A stack for a number: a weighted mean of the members' means, with calibrated errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from occamkit._types import Array, Indices
from occamkit.distributions import LogWarp, Predictive, Warp
from occamkit.smoothing._noise import fit_student
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._calibrator import Calibrator
from occamkit.workflow.ensemble._stack import HeldOutRows, Member, Stack
from occamkit.workflow.ensemble._weights import pulled_weights

_PULL = 7.0
_MOST_BEHIND = 1.5
# A row counts as if its std were at most this many times the median, or a few would decide.
_LOUDEST = 6.0
# The rows that choose among several members are predicted a little better than fresh ones.
_OPTIMISM = 1.03
_LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class NumberMember(Member):
    """Its outputs (n, 3) are of warp(y): the mean, the std, and the imputation std.

    scale : how much larger than its std its held-out errors were.
    smear : their mean square, which a warped mean must allow for on its way back.
    """

    warp: Warp | None = None
    scale: float = 1.0
    smear: float = 0.0

    def unwarped(self, means: Array) -> Array:
        """Return E[y], given E[warp(y)]."""
        if self.warp is None:
            return means
        if isinstance(self.warp, LogWarp):
            return self.warp.inverse(np.minimum(means + self.smear / 2, _LARGEST_LOG))
        return self.warp.inverse(means) + self.smear

    def moments(self, outputs: Array) -> Array:
        """Return the outputs (3, n) in the target's own units."""
        means, stds, imputation_stds = outputs.T
        means = self.unwarped(means)
        slope = 1.0 if self.warp is None else np.exp(-self.warp.log_derivative(means))
        return np.array(
            [means, np.maximum(self.scale * slope * stds, 1e-150), slope * imputation_stds]
        )

    def scaled(self, outputs: Array, y: Array) -> tuple[Self, float]:
        """Return the member with `scale` and `smear` set by held-out rows, and its log score."""
        errors = (y if self.warp is None else self.warp.forward(y)) - outputs[:, 0]
        stds = np.hypot(outputs[:, 1], outputs[:, 2])
        scale, df = fit_student(errors / stds)
        squares = np.minimum(np.abs(errors / (scale * stds)), 1e100) ** 2
        logs = -(df + 1) / 2 * np.log1p(squares / df) - np.log(scale * stds * np.sqrt(df))
        logs += 0 if self.warp is None else self.warp.log_derivative(y)
        scale *= special.stdtrit(df, special.ndtr(1))
        smear = (
            0.0
            if self.warp is None
            else float(np.mean(np.minimum(errors**2, (4 * scale * stds) ** 2)))
        )
        member = replace(self, scale=float(scale), smear=smear)
        return member, float(logs.mean() - special.betaln(0.5, df / 2))

    def _summary(self, dist: Any) -> Array:
        # No prediction is surer than the rounding of its own digits.
        floor = np.finfo(float).eps * np.abs(dist.mean()) + 1e-150
        return np.column_stack([dist.mean(), np.maximum(dist.std(), floor), 0 * floor])

    def _allow_for_draws(
        self, outputs: Array, rows: Indices, draws: Design, *, average: bool
    ) -> None:
        if average:
            means, stds = self.outputs(draws).T[:2].reshape(2, len(rows), -1)
            outputs[rows, 0], outputs[rows, 1] = means.mean(axis=1), np.sqrt((stds**2).mean(axis=1))
        else:
            means = self.model.predict(self.inputs(draws)).reshape(len(rows), -1)
        outputs[rows, 2] = means.std(axis=1)


@dataclass(frozen=True, eq=False)
class NumberStack(Stack):
    members: tuple[NumberMember, ...]
    calibrator: Calibrator

    @classmethod
    def fit(cls, members: Sequence[Any], rows: HeldOutRows, *, exact: bool) -> tuple[Self, Array]:
        """Return the stack, and each member's own log score.

        exact : leave a lone member's means as they are.
        """
        pairs = zip(members, rows.outputs, strict=True)
        members, scores = zip(*(one.scaled(own, rows.y) for one, own in pairs), strict=True)
        pairs = zip(members, rows.outputs, strict=True)
        moments = np.array([one.moments(own) for one, own in pairs])
        # Squared error heeds the largest errors alone, and so does not see that a member is lost
        # among small targets, or dragged by outliers. A typical error in the best one's stds does.
        errors, best = moments[:, 0] - rows.y, moments[int(np.argmax(scores))]
        stds = np.hypot(best[1], best[2])
        typical = np.sqrt(np.abs(errors) / stds).mean(axis=1) ** 2
        close = typical <= _MOST_BEHIND * typical.min()
        weights = 1.0 * close
        if close.sum() > 1:
            weights[close] = _least_squares(
                errors[close] / stds.clip(_LOUDEST * np.median(stds)), rows.weights
            )
        calibrator = Calibrator.fit(_pooled(moments, weights), rows, exact=exact)
        if len(members) > 1:
            calibrator = replace(calibrator, scale=_OPTIMISM * calibrator.scale)
        return cls(members, weights, calibrator), np.array(scores)

    def distribution(self, outputs: Sequence[Array], design: Design) -> Predictive:
        moments = [one.moments(own) for one, own in zip(self.members, outputs, strict=True)]
        return self.calibrator(_pooled(np.array(moments), np.asarray(self.weights)), design)

    def expected(self, design: Design) -> Array:
        means = [one.unwarped(one.model.predict(one.inputs(design))) for one in self.members]
        return np.average(means, axis=0, weights=self.weights)[:, None]

    def as_judge(self) -> Self:
        return replace(self, calibrator=self.calibrator.with_light_tails())


def _pooled(moments: Array, weights: Array) -> Array:
    """Return the outputs (3, n) of the pool, whose std grows where its members disagree."""
    if np.count_nonzero(weights) == 1:
        return moments[weights.argmax()]
    means, stds, imputation_stds = moments[weights > 0].transpose(1, 0, 2)
    weights = weights[weights > 0, None]
    mean = np.sum(weights * means, axis=0)
    disagreement = np.hypot.reduce(np.sqrt(weights) * (means - mean))
    std = np.hypot(np.exp(np.sum(weights * np.log(stds), axis=0)), disagreement)
    return np.array([mean, std, np.sum(weights * imputation_stds, axis=0)])


def _least_squares(errors: Array, counts: Array) -> Array:
    """Return the weights of the members whose errors (k, n) these are, on the simplex."""
    errors = errors / (np.abs(errors).max() or 1.0)
    scatter = np.einsum("in,jn->ij", errors * counts, errors)

    def loss(weights: Array) -> tuple[float, Array]:
        pull = scatter @ weights
        total = weights @ pull + 1e-300
        return len(counts) / 2 * np.log(total), len(counts) * pull / total

    return pulled_weights(loss, len(errors), _PULL, convex=True)
