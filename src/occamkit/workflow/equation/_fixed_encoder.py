"""An encoder that a person can follow, and that holds no value of any row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from occamkit._types import Array
from occamkit.linear.columns._span import Span
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.encoding._encoder import Cells, Design, Encoder
from occamkit.workflow.encoding._features import (
    N_STAND_INS,
    CategoryFeature,
    Feature,
    NumberFeature,
    ScalarFeature,
)
from occamkit.workflow.ensemble._numbers import NumberStack
from occamkit.workflow.ensemble._stack import Stack
from occamkit.workflow.equation._sharing import MOST_LEVERAGE
from occamkit.workflow.targets._censored import CensoredTarget

_SAMPLE_ROWS = 3000
_SPREAD_FOR_WHOLE_DAYS, _SECONDS_A_DAY = 10, 86_400


@dataclass(frozen=True)
class FixedEncoder(Encoder):
    """Fills a gap with one value, whatever else the row holds. `input_density` only warns.

    widens : guess about that value. This widens an interval and leaves a line's mean alone, but
        it would bend a probability.
    """

    widens: bool = False

    def encode(self, cells: Cells) -> Design:
        return Encoder.encode(replace(self, input_density=None), cells)

    def expected_block(
        self, feature: ScalarFeature, value: float, *, missing: bool = False
    ) -> Array:
        """Return the encoded columns of one cell, on average over its guesses if it is NaN."""
        guessed = math.isnan(value) and self._is_drawn(feature)
        values = feature.stand_ins() if guessed else np.array([value])
        marks = np.full(len(values), missing)
        return feature.block(values, marks, None, logs=False).mean(axis=0)

    def _is_drawn(self, feature: Feature) -> bool:
        return self.widens and (isinstance(feature, CategoryFeature) or feature.n_coordinates > 0)


def with_fixed_fills(data: TrainingData) -> TrainingData:
    """Return the table as a `FixedEncoder` encodes it."""
    features = tuple(
        _rounded(f) if isinstance(f, NumberFeature) else _common(f) for f in data.encoder.scalars
    )
    encoder: Encoder = FixedEncoder(features, None, data.target.classes is None)
    design, n = replace(encoder.encode(data.cells), context=data.design.context), len(data.y)
    sample = np.random.default_rng(0).permutation(n)[:_SAMPLE_ROWS]
    # A sample or a cluster can single out a row that the whole table hides.
    hidden = Span.of(design.plain[sample]).leverages() <= MOST_LEVERAGE
    sample = sample[hidden] if n > _SAMPLE_ROWS and hidden.mean() > 0.5 else sample
    encoder = encoder.with_input_density(data.cells, sample, data.groups, clusters=False)
    target = data.target
    if span := target.column.span:
        target = replace(target, column=replace(target.column, span=_wider_span(span)))
    # The least value is some row's cell, unless it is the limit that stands for the zeros.
    if isinstance(target, CensoredTarget) and (least := target.least):
        is_limit = np.any((data.y == least) & (data.design.context == -1))
        target = target if is_limit else replace(target, least=_snap(least, least, math.floor))
    return replace(data, target=target, encoder=encoder, design=design)


def with_round_ranges(stack: Stack) -> Stack:
    """Widen the ranges beyond which an interval grows, since each end is some row's cell."""
    if not isinstance(stack, NumberStack):
        return stack
    rounded = []
    for one in stack.calibrator.extrapolations:
        low, high = _round_range(one.low, one.high)
        rounded.append(replace(one, low=low, high=high))
    return replace(stack, calibrator=replace(stack.calibrator, extrapolations=tuple(rounded)))


def _rounded(feature: NumberFeature) -> NumberFeature:
    """Replace what single cells gave: the median by the mean, the range by a rounder one."""
    (mean, spread), column, feature = feature.scale, feature.column, replace(feature, cycles=())
    if column.span:
        column = replace(column, span=_wider_span(column.span))
    if not spread:
        return replace(feature, column=column)
    fill = _snap(mean, spread / 100, round)
    if column.kind == "date":
        ticks = 1 if spread > _SPREAD_FOR_WHOLE_DAYS else _SECONDS_A_DAY
        fill = round(mean * ticks) / ticks
    low, high = _round_range(feature.low, feature.high)
    if feature.low > 0:
        low = max(low, _snap(feature.low, feature.low, math.floor))
    scores = ndtri((np.arange(N_STAND_INS) + 0.5) / N_STAND_INS)
    stand_ins = tuple((fill + spread * scores / scores.std()).tolist())
    return replace(feature, column=column, low=low, high=high, median=fill, quantiles=stand_ins)


def _common(feature: CategoryFeature) -> CategoryFeature:
    """Make a level seen once the exact average of the others, or its row would stand out."""
    feature = feature.without_single_levels()
    total = sum(feature.shares) if len(feature.shares) > 1 else 1.0
    return replace(feature, shares=tuple(share / total for share in feature.shares))


def _round_range(low: float, high: float) -> tuple[float, float]:
    size = (high - low) / 10
    return _snap(low, size, math.floor), _snap(high, size, math.ceil)


def _wider_span(span: tuple[float, float]) -> tuple[float, float]:
    least, greatest = span
    return _snap(least, least, math.floor), _snap(greatest, greatest, math.ceil)


def _snap(value: float, size: float, rounding: Callable[[float], int]) -> float:
    """Round to a multiple of the greatest power of ten that is at most `size`."""
    power = max(math.floor(math.log10(size)), -300)
    return float(f"{rounding(round(value / 10.0**power, 9))}e{power}")
