import itertools
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.errors import InputError

pytest.importorskip("torch")
from occamkit.nn.sequences import beam_decode, greedy_decode, sample_decode, viterbi_decode

A, B, C, END = range(4)


def lecture_table():
    steps = [[0.5, 0.2, 0.2, 0.1], [0.1, 0.4, 0.3, 0.2], [0.2, 0.2, 0.4, 0.2], [0, 0.2, 0.2, 0.6]]
    table = np.repeat(np.array(steps)[:, None], 4, axis=1)
    table[2, C] = [0.1, 0.6, 0.2, 0.1]
    table[3, B] = [0.1, 0.2, 0.1, 0.6]
    return table


def enumerate_sequences(model, k, length, end):
    """Return each sequence's probability."""
    found = {}
    for tokens in itertools.product(range(k), repeat=length):
        if end in tokens:
            tokens = tokens[: tokens.index(end) + 1]
        found[tokens] = np.prod([model(tokens[:i])[token] for i, token in enumerate(tokens)])
    return found


def whole_prefix_model(seed):
    return lambda prefix: np.random.default_rng([seed, len(prefix), *prefix]).dirichlet([1] * 3)


def test_greedy_finds_0_048_where_a_beam_and_viterbi_find_0_054():
    table = lecture_table()
    greedy = greedy_decode(table)
    assert greedy.tokens == (A, B, C, END)
    assert greedy.probability == pytest.approx(0.048)
    for best in (beam_decode(table, 2)[0], beam_decode(table, 256)[0], viterbi_decode(table)):
        assert best.tokens == (A, C, B, END)
        assert best.probability == pytest.approx(0.054)


@pytest.mark.parametrize("end", [None, 0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_equals_exhaustive_search(seed, end):
    model = whole_prefix_model(seed)
    truth = enumerate_sequences(model, 3, 4, end)
    beam = beam_decode(model, 100, max_length=4, end=end)
    assert [found.tokens for found in beam] == sorted(truth, key=truth.get, reverse=True)
    assert_allclose([found.probability for found in beam], [truth[found.tokens] for found in beam])


@pytest.mark.parametrize("width", [1, 2, 5])
def test_a_narrow_beam_keeps_the_likeliest_prefixes(width):
    model, kept = whole_prefix_model(7), [(1.0, ())]
    for _ in range(6):
        grown = [(p * q, (*s, t)) for p, s in kept if 2 not in s for t, q in enumerate(model(s))]
        kept = sorted(grown + [(p, s) for p, s in kept if 2 in s], reverse=True)[:width]
    beam = beam_decode(model, width, max_length=6, end=2)
    assert [found.tokens for found in beam] == [tokens for _, tokens in kept]


@pytest.mark.parametrize("end", [None, 1])
@pytest.mark.parametrize("seed", range(5))
def test_viterbi_equals_exhaustive_search(seed, end):
    table = np.random.default_rng(seed).dirichlet([0.5] * 3, size=(5, 3))
    table[0] = table[0, 0]
    truth = enumerate_sequences(lambda s: table[len(s), s[-1] if s else 0], 3, 5, end)
    best = viterbi_decode(table, end=end)
    assert best.tokens == max(truth, key=truth.get)
    assert best.probability == pytest.approx(max(truth.values()))


def test_impossible_sequences_are_left_out():
    assert [found.tokens for found in beam_decode([[0, 1], [0.75, 0.25]], 9)] == [(1, 0), (1, 1)]


@pytest.mark.parametrize(("temperature", "share"), [(1, 0.75), (0.5, 0.9)])
def test_samples_follow_the_tempered_probabilities(temperature, share):
    rng, table = np.random.default_rng(0), [[0.75, 0, 0.25], [0, 1, 0]]
    draws = Counter(
        sample_decode(table, temperature=temperature, end=2, random_state=rng) for _ in range(600)
    )
    (common, count), (rare, _) = draws.most_common()
    assert (common.tokens, rare.tokens) == ((0, 1), (2,))
    assert common.probability == pytest.approx(0.75)
    assert count / 600 == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: greedy_decode([[0.5, 0.5], [0.5, 0.6]]), r"table\[1\] must hold probabilities"),
        (lambda: greedy_decode([[np.nan, 1]]), "must hold probabilities"),
        (lambda: greedy_decode([0.5, 0.5]), "2 or 3 axes"),
        (lambda: greedy_decode([np.eye(2)]), "every row of table"),
        (lambda: greedy_decode([[1.0]], end=1), "from 0 to 0"),
        (lambda: greedy_decode(lambda prefix: [1.0]), "max_length"),
        (lambda: greedy_decode(lambda s: [1] + [0] * len(s), max_length=3), "at every step"),
        (lambda: beam_decode([[1.0]], 0), "beam_width"),
        (lambda: sample_decode([[1.0]], temperature=0), "temperature"),
        (lambda: viterbi_decode(lambda prefix: [1.0]), "use beam_decode"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
