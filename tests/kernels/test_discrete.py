from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import InputError, NumericalError
from occamkit.kernels import RBF, Mapped, SetKernel, SpectrumKernel


def shared_substrings(a, b, k):
    left, right = (Counter(s[i : i + k] for i in range(len(s) - k + 1)) for s in (a, b))
    return sum(count * right[substring] for substring, count in left.items())


@pytest.mark.parametrize(("letters", "k"), [("ACGT", 1), ("ACGT", 3), ("aé😀\0", 6), ("ACGT", 40)])
def test_spectrum_matches_direct_counting(letters, k):
    rng = np.random.default_rng(0)
    strings = ["".join(letters[i] for i in rng.integers(4, size=n)) for n in range(0, 120, 2)]
    strings.append(strings[-1][5:])
    expected = np.array([[shared_substrings(a, b, k) for b in strings[-6:]] for a in strings])
    own = np.array([shared_substrings(a, a, k) for a in strings])
    assert_array_equal(SpectrumKernel(k)(strings, strings[-6:]), expected)
    assert_array_equal(SpectrumKernel(k).diag(strings), own)

    cosine = SpectrumKernel(k, normalize=True)
    assert_allclose(cosine(strings, strings[-6:]) * np.sqrt(np.outer(own, own[-6:])), expected)
    assert_allclose(cosine.diag(strings), cosine(strings).diagonal())


def test_strings_too_short_have_nothing_in_common():
    assert_array_equal(SpectrumKernel(3)(["", "AC"]), np.zeros((2, 2)))


def test_set_kernel_counts_shared_subsets():
    sets = [set(), {1, 2, "a"}, [2.0, "1", "a", "a"], frozenset({np.int64(1), 0.5})]
    expected = np.array([[2.0 ** len(set(a) & set(b)) for b in sets] for a in sets])
    sizes = np.sqrt(expected.diagonal())
    assert_array_equal(SetKernel()(sets), expected)
    assert_array_equal(SetKernel().diag(sets), expected.diagonal())
    assert_allclose(SetKernel(normalize=True)(sets), expected / np.outer(sizes, sizes))


def test_a_map_turns_strings_into_other_points():
    words = Mapped(SetKernel(), lambda texts: [text.split() for text in texts])
    assert_array_equal(words(["a b c", "c b"]), [[8, 4], [4, 4]])
    lengths = Mapped(RBF(), lambda texts: [len(text) for text in texts])
    assert_allclose(lengths(["a"], ["abc"]), [[np.exp(-2)]])


def test_bad_points_name_their_cause():
    with pytest.raises(InputError, match="Row 1 of X is None"):
        SpectrumKernel()(["ACGT", None])
    with pytest.raises(InputError, match="Give a list"):
        SpectrumKernel()("ACGT")
    with pytest.raises(InputError, match="compares sets"):
        SetKernel()(["abc"])
    with pytest.raises(InputError, match="no gradient for its inputs"):
        SpectrumKernel().vjp(["ACGT"])[1]([[1.0]], inputs=True)
    with pytest.raises(NumericalError, match="normalize=True"):
        SetKernel()([range(2000)])
