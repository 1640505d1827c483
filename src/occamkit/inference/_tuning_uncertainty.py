"""What a regression's intervals owe to a noise and a prior that were tuned on the same rows.

The prediction stays that of the tuned model. Its error is a Student's t, since the noise is
estimated, and its scale comes from a linear model in which no precision is tuned: the noise is
integrated out exactly, and the prior's strength over a grid.
"""

from dataclasses import dataclass

import numpy as np

from occamkit._linalg import reciprocal
from occamkit._types import Array
from occamkit.distributions import StudentT
from occamkit.inference._linear_evidence import Spectrum
from occamkit.inference._regression_posterior import RegressionPosterior

# With fewer degrees of freedom, an error would have no finite variance.
_LEAST_DF = 3.0
# In log(signal / noise): from no signal to the limit of double precision.
_COARSE = np.arange(-10.0, 75.0)
_N_FINE, _NEGLIGIBLE_NATS = 40, 14.0


@dataclass(frozen=True, eq=False)
class TuningUncertainty:
    """n_observations : the rows, less those spent on parameters that have a flat prior.
    noise_variance : the noise's part in the square of the t's scale.
    n_tuned : a kernel's hyperparameters. Each adds 1 / n to the relative variance, as a weight
        does in least squares.
    errors : the function's distance from the prediction. None keeps the tuned model's.
    inflation : a further factor on the variance, where leave-one-out errors have measured one.
    """

    n_observations: float
    noise_variance: float
    n_tuned: int = 0
    errors: RegressionPosterior | None = None
    inflation: float = 1.0

    @property
    def df(self) -> float:
        return max(self.n_observations, _LEAST_DF)

    @property
    def scale_factor(self) -> float:
        """The t's squared scale over the variance that it is given."""
        return self.inflation * (1 + self.n_tuned / (self.df + 1))

    @property
    def variance_factor(self) -> float:
        """The t's variance over the variance that it is given."""
        return self.scale_factor * self.df / (self.df - 2)

    def predictive(self, mean: Array, variance: Array) -> StudentT:
        return StudentT(mean, np.sqrt(self.scale_factor * variance), self.df)


@dataclass(frozen=True, eq=False)
class AveragedRegression:
    """A regression without tuned precisions. Variances are squared scales of a t.

    weights, variances : the mean (d,), and the variances (r,) along the spectrum's directions.
    log_evidence : up to a constant that depends only on the number of rows.
    """

    spectrum: Spectrum
    weights: Array
    variances: Array
    prior_variance: float
    noise_variance: float
    log_evidence: float

    def about(
        self, coef: Array, center: Array, scale: Array, level_share: float, n_tuned: int = 0
    ) -> TuningUncertainty:
        """Return the uncertainty of predicting with `coef` (d,), in the units of the inputs.

        center, scale : (d,) what standardised the inputs. The spectrum may lack those of scale 0.
        level_share : the variance at the centre, over the noise's.
        """
        weights, directions = self.weights, self.spectrum.directions
        if len(weights) < len(scale):
            weights, directions = np.zeros(len(scale)), np.zeros((len(scale), directions.shape[1]))
            weights[scale > 0], directions[scale > 0] = self.weights, self.spectrum.directions
        errors = RegressionPosterior(
            center=center,
            level=0.0,
            level_variance=level_share * self.noise_variance,
            coef=weights * reciprocal(scale) - coef,
            input_scale=scale,
            directions=directions,
            variances=self.variances,
            prior_variance=self.prior_variance,
        )
        return TuningUncertainty(self.spectrum.n_observations, self.noise_variance, n_tuned, errors)


def average_over_precisions(
    spectrum: Spectrum, noise_floor: float, noisiness: float = 0.25
) -> AveragedRegression:
    """Integrate over the noise and over ridge = alpha / beta. It needs one observation or more.

    The share of the variance that is noise has the prior Beta(noisiness, 1). Below 1/2, a single
    spare row can show that a fit is exact.
    """
    s, projections, n = spectrum.singular_values, spectrum.projections, spectrum.n_observations
    squares = s**2
    typical = float(squares.sum()) / n or 1.0

    def on_grid(log_ratios: Array) -> tuple[Array, Array, Array]:
        ridges = typical * np.exp(-log_ratios)[:, None]
        unexplained = ridges / (squares + ridges)
        noises = (spectrum.residual + unexplained @ projections**2) / n + noise_floor
        evidence = 0.5 * (np.log(unexplained).sum(axis=1) - n * np.log(noises))
        prior = log_ratios - (1 + noisiness) * np.logaddexp(0, log_ratios)
        return evidence + prior, ridges, noises

    # Columns of very different sizes move the useful range up.
    span = np.log(typical / squares.min(where=squares > 0, initial=typical))
    coarse = _COARSE if span < 10 else np.arange(_COARSE[0], _COARSE[-1] + min(span, 500))
    heights = on_grid(coarse)[0]
    likely = coarse[heights >= heights.max() - _NEGLIGIBLE_NATS]
    fine, step = np.linspace(likely[0] - 1, likely[-1] + 1, _N_FINE, retstep=True)
    heights, ridges, noises = on_grid(fine)

    chances = np.exp(heights - heights.max())
    log_evidence = float(heights.max() + np.log(step * chances.sum()))
    chances /= chances.sum()
    means = s * projections / (squares + ridges)
    mean = chances @ means
    variances = chances @ (noises[:, None] / (squares + ridges) + (means - mean) ** 2)
    prior_variance, noise = float(chances @ (noises / ridges[:, 0])), float(chances @ noises)
    weights = spectrum.directions @ mean
    return AveragedRegression(spectrum, weights, variances, prior_variance, noise, log_evidence)
