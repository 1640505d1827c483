"""Which variances a comparison of treatments needs, beyond those of the groups."""

from typing import NamedTuple

import numpy as np
from scipy import special

from occamkit._types import Array, Indices, Mask
from occamkit.linear.mixed._model import MixedModel
from occamkit.linear.mixed._nested_covariance import combined, is_constant_within

MOST_SEPARATE_VARIANCES = 50
# The levels of the likelihood-ratio tests. The first is lenient, since a needless term only costs
# some width, and a missing one costs coverage.
_VARYING_EFFECT, _UNEQUAL_VARIANCES = 0.25, 0.05
# So many replicates give a treatment a variance that is worth having.
_ENOUGH = 4
# From this ratio of two treatments' replicates, a pooled variance misleads.
_LOPSIDED = 1.5


class TreatmentModel(NamedTuple):
    """varying_effect : each treatment within an innermost group has a random effect.
    separate_variances : each treatment has its own variances.
    """

    model: MixedModel
    varying_effect: bool
    separate_variances: bool


def fit_treatments(model: MixedModel, treatments: Indices) -> TreatmentModel:
    """Extend a model whose design holds the treatments (n,), which are numbered from 0."""
    innermost, varying = model.nesting.layers[min(len(model.groups), 1)].units, False
    if innermost.max() < combined(innermost, treatments).max() < len(treatments) - 1:
        # Repeats of a treatment in one group are no independent evidence if its effect varies.
        wider = MixedModel(model.design, model.y, [*model.groups, treatments])
        varying = bool(wider.variances[1] > 0 and _p_value(wider, model) / 2 < _VARYING_EFFECT)
        model = wider if varying else model
    separate = _with_separate_variances(model, treatments)
    return TreatmentModel(separate or model, varying, separate is not None)


def _with_separate_variances(pooled: MixedModel, treatments: Indices) -> MixedModel | None:
    """Return the model with a variance for each treatment, unless pooling is better."""
    # A replicate is the largest unit that got one treatment.
    layers = pooled.nesting.layers
    depth = sum(is_constant_within(treatments, layer.units) for layer in layers)
    replicates = np.bincount(treatments[layers[depth - 1].first_rows])
    grouped, blocked = pooled.identified[1:].any(), pooled.identified[depth:].any()
    strata = _strata(pooled.y, treatments, replicates >= (_ENOUGH if grouped else 2))
    # The differences within pairs have one variance, whatever those of the two treatments.
    if not 0 < strata.max() < MOST_SEPARATE_VARIANCES or (blocked and len(replicates) == 2):
        return None
    wider = MixedModel(pooled.design, pooled.y, pooled.groups, strata)
    # Two treatments without noise would differ by an interval without width.
    if np.sum(wider.nesting.is_noise & ~wider.estimated) > 1 or not _is_as_identified(
        wider, pooled
    ):
        return None
    if grouped:
        by_default = not blocked and replicates.max() >= _LOPSIDED * replicates.min()
    else:
        n, p = pooled.design.shape
        spare = np.median(replicates) * (n - p + len(replicates)) / n  # Less the covariates' share.
        by_default = spare >= (2 if len(replicates) == 2 else _ENOUGH)
    return wider if by_default or _p_value(wider, pooled) < _UNEQUAL_VARIANCES else None


def _strata(y: Array, treatments: Indices, own: Mask) -> Indices:
    """Give the treatments `own` their own variances, and the rest that of the most variable.

    One treatment may be constant, as a control that was set to 100 is, but not several.
    """
    counts = np.bincount(treatments)
    means = np.bincount(treatments, y) / counts
    variances = np.bincount(treatments, (y - means[treatments]) ** 2) / (counts - 1).clip(1)
    if np.sum(constant := own & (variances <= 1e-12 * variances.max())) > 1:
        own = own & ~constant
    widest = np.argmax(np.where(own, variances, -1))
    return np.unique(np.where(own[treatments], treatments, widest), return_inverse=True)[1]


def _is_as_identified(wider: MixedModel, model: MixedModel) -> bool:
    layers = zip(wider.nesting.layers, model.nesting.layers, strict=True)
    return all(
        np.all(wider.identified[ours.components] >= model.identified[theirs.components])
        for ours, theirs in layers
    )


def _p_value(wider: MixedModel, model: MixedModel) -> float:
    added = wider.identified.sum() - model.identified.sum()
    gain = max(wider.log_evidence - model.log_evidence, 0)
    return float(special.chdtrc(added, 2 * gain)) if added > 0 else 1.0
