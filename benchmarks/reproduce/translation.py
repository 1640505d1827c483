"""English to French on Tatoeba's short sentences, with and without attention."""

import csv
import time
from collections.abc import Iterator

import numpy as np
from sacrebleu.metrics import BLEU

from benchmarks.harness import DATA, goal, heading, row
from occamkit.nn import Translator

N_TEST = 2000


def split_pairs() -> tuple[list[list[str]], list[list[str]]]:
    """Hold out English sentences, each with one of its translations as the only reference.

    No length limit is applied. Sentences that differ only in case or punctuation stay together.
    """
    with (DATA / "text" / "tatoeba_en_fr.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(csv.reader(file))[1:]
    groups: dict[str, list[list[str]]] = {}
    for pair in pairs:
        groups.setdefault("".join(filter(str.isalnum, pair[0].lower())), []).append(pair)
    rng = np.random.default_rng(0)
    shuffled = [groups[key] for key in rng.permutation(list(groups))]
    test = [group[rng.integers(len(group))] for group in shuffled[:N_TEST]]
    return [pair for group in shuffled[N_TEST:] for pair in group], test


def run() -> Iterator[bool]:
    training, test = split_pairs()
    sources, references = zip(*test, strict=True)
    heading(f"Tatoeba: {len(training):,} pairs, {len(test):,} held-out sentences; CPU time of fit")
    metric, scores = BLEU(), {}
    for attention in (True, False):
        start = time.process_time()
        model = Translator(attention=attention, random_state=0).fit(*zip(*training, strict=True))
        seconds = time.process_time() - start
        beam, greedy = (
            metric.corpus_score(model.predict(sources, beam_width=width), [references]).score
            for width in (4, 1)
        )
        row(f"attention={attention}", seconds, f"BLEU {beam:.2f}; greedy {greedy:.2f}")
        scores[attention] = beam
    print(f"  {metric.get_signature()}")
    yield goal("BLEU with attention", scores[True], at_least=15)
    yield goal("gain from attention", scores[True] - scores[False], at_least=0.01)
