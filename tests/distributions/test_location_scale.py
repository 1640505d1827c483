import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from occamkit.distributions import Normal, StudentT
from occamkit.errors import InputError, NumericalError

LOC, SCALE, DF = np.array([-3.0, 0.5, 40.0]), np.array([0.1, 1.0, 7.0]), np.array([2.5, 6, 1e6])
PAIRS = [
    (Normal(LOC, SCALE), stats.norm(LOC, SCALE)),
    (StudentT(LOC, SCALE, DF), stats.t(DF, LOC, SCALE)),
    (StudentT(LOC, SCALE, 4), stats.t(4, LOC, SCALE)),
]


@pytest.mark.parametrize(("dist", "reference"), PAIRS)
def test_matches_scipy(dist, reference):
    y = LOC + SCALE * np.array([[-25.0], [-2], [0], [0.3], [9]])
    q = np.array([[1e-60], [1e-9], [0.2], [0.5], [0.975], [1 - 1e-12]])
    assert_allclose(dist.logpdf(y), reference.logpdf(y), rtol=1e-9)
    assert_allclose(dist.cdf(y), reference.cdf(y), rtol=1e-8)
    assert_allclose(dist.icdf(q), reference.ppf(q), rtol=1e-8)
    assert_allclose(dist.interval(0.8), reference.interval(0.8))
    assert_allclose([dist.mean(), dist.variance()], reference.stats())
    assert_allclose(dist.std(), reference.std())
    assert stats.kstest(reference.cdf(dist.sample(2000, 0)).ravel(), "uniform").pvalue > 0.01


@pytest.mark.parametrize("dist", [pair[0] for pair in PAIRS])
def test_ends_of_the_line(dist):
    ends = np.array([[-np.inf], [np.inf]])
    assert (dist.logpdf(ends) == -np.inf).all()
    assert (dist.cdf(ends) == [[0], [1]]).all()
    assert (dist.icdf([[0], [1]]) == ends).all()


@pytest.mark.parametrize("dist", [Normal(2, 0), Normal(2, -0.0), StudentT(2, 0, 1)])
def test_zero_scale_is_a_point_mass(dist):
    assert_array_equal(dist.cdf([1, 2, 3]), [0, 1, 1])
    assert_array_equal(dist.logpdf([1, 2, 3]), [-np.inf, np.inf, -np.inf])
    assert_array_equal(dist.icdf([0, 0.3, 1]), [2, 2, 2])
    assert_array_equal([dist.mean(), dist.variance()], [[2], [0]])


def test_student_moments_that_do_not_exist():
    assert StudentT(0, 1, 2).variance() == np.inf
    with pytest.raises(NumericalError, match="no mean"):
        StudentT(0, 1, [3, 1]).mean()


def test_shapes_and_row_selection():
    dist = StudentT(LOC, SCALE, DF)
    for shape, expected in [((), (3,)), ((3,), (3,)), ((5, 3), (5, 3)), ((5, 1), (5, 3))]:
        for method in (dist.logpdf, dist.cdf, dist.icdf):
            assert method(np.full(shape, 0.3)).shape == expected
    for rows in ([2, 0], LOC > 0, slice(1, None), []):
        assert_array_equal(dist[rows].cdf(1.0), dist.cdf(1.0)[rows])
    assert len(dist[-1]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Normal([0, 1], [1, -1]), r"scale\[1\] is -1"),
        (lambda: Normal([0, np.nan], 1), "loc must be finite"),
        (lambda: Normal([[0], [1]], [1, 1]), "one per row"),
        (lambda: Normal("a", 1), "real numbers"),
        (lambda: StudentT(0, 1, 0), "df must be positive"),
        (lambda: Normal(LOC, 1).cdf([1, 2]), "3 distributions"),
        (lambda: Normal(LOC, 1).cdf(np.nan), "a number"),
        (lambda: Normal(LOC, 1).icdf(1.5), "probability"),
        (lambda: Normal(LOC, 1).interval(95), "such as 0.95"),
        (lambda: Normal(LOC, 1).sample(-1), "size"),
        (lambda: Normal(LOC, 1)[[3]], "Cannot select"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_import_avoids_the_slow_libraries():
    check = "import sys, occamkit.metrics; assert not {'sklearn', 'scipy.stats'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)
