import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

torch = pytest.importorskip("torch")
from occamkit.nn.sequences._chain import chain_losses, chain_marginals  # noqa: E402
from occamkit.nn.sequences._coding import Coding  # noqa: E402
from occamkit.nn.sequences._layers import CELLS, Recurrent, pad  # noqa: E402
from occamkit.nn.sequences._subwords import learn_pieces  # noqa: E402


@pytest.mark.parametrize("cell", ["lstm", "gru", "plain"])
def test_stacked_bidirectional_layers_equal_torchs_on_unpadded_rows(cell):
    torch.manual_seed(0)
    ours = Recurrent(cell, 3, 4, 2, True, 0.0)
    theirs = CELLS[cell](3, 4, 2, bidirectional=True)
    theirs.load_state_dict(
        {
            f"{name[:-1]}{depth}{suffix}": value
            for layers, suffix in ((ours.ahead, ""), (ours.back, "_reverse"))
            for depth, layer in enumerate(layers)
            for name, value in layer.state_dict().items()
        }
    )
    rows = [torch.randn(n, 3) for n in (2, 6, 1)]
    padded, mask = pad(rows)
    states = ours(padded.masked_fill(~mask[..., None], 99), mask)
    for row, own, summary in zip(rows, states, ours.summary(states, mask), strict=True):
        expected, last = theirs(row)
        torch.testing.assert_close(own[: len(row)], expected)
        torch.testing.assert_close(summary, (last[0] if cell == "lstm" else last)[-2:].flatten())


def test_chain_equals_enumeration_despite_padding():
    torch.manual_seed(0)
    rows, moves = [torch.randn(n, 3).double() for n in (4, 1, 2)], torch.randn(3, 3).double()
    tags = [torch.randint(3, (len(row),)) for row in rows]
    scores, mask = pad(rows)
    scores[~mask] = torch.tensor([5.0, -1, 2]).double()
    losses = chain_losses(scores, moves, pad(tags)[0], mask)
    marginals = chain_marginals(scores, moves, mask).exp()
    for i, row in enumerate(rows):
        paths = torch.tensor(list(itertools.product(range(3), repeat=len(row))))
        totals = row[range(len(row)), paths].sum(1) + moves[paths[:, :-1], paths[:, 1:]].sum(1)
        probs = totals.softmax(0)
        assert_allclose(losses[i], -probs[(paths == tags[i]).all(1)].log()[0])
        expected = (probs[:, None, None] * (paths[..., None] == torch.arange(3))).sum(0)
        assert_allclose(marginals[i, : len(row)], expected)


def test_pieces_merge_by_frequency_and_leave_digits_and_rare_words_alone():
    texts = ["ab"] * 9 + ["cab"] * 6 + ["12"] * 20 + ["xy"]
    assert learn_pieces(texts, 100)[8:] == [" 1", "ab", " ab", " c", " cab"]
    assert learn_pieces(texts, 10)[8:] == [" 1", "ab"]


def test_subwords_spell_any_text_of_known_characters_exactly():
    texts = ["the cat,  the hat\n", " l'été 42 _x_\t!", "你好 世界", ""] * 5
    coding = Coding.for_tokens(texts, "y", "auto", 40)
    rng = np.random.default_rng(0)
    texts += ["".join(rng.choice(list("".join(texts)), 30)) for _ in range(50)]
    assert " the" in coding.tokens
    assert [coding.decode(codes) for codes in coding.encode(texts, "y")] == texts
