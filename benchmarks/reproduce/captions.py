"""Reading the digits of a scene from left to right. The scenes are composed from MNIST."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading, row
from benchmarks.reproduce._scenes import digit_scenes
from occamkit.nn import Captioner

N_TRAINING, N_TEST = 16_000, 2000


def run() -> Iterator[bool]:
    heading(f"Captions: {N_TRAINING:,} scenes, then {N_TEST:,} of held-out digits; CPU time of fit")
    training, test = digit_scenes(N_TRAINING), digit_scenes(N_TEST, held_out=True)
    start = time.process_time()
    model = Captioner(random_state=0).fit(training.images, training.labels)
    seconds = time.process_time() - start
    pairs = list(zip(model.predict(test.images), test.labels, strict=True))
    exact = np.mean([caption == list(digits) for caption, digits in pairs])
    any_order = np.mean([sorted(caption) == sorted(digits) for caption, digits in pairs])
    row("Captioner()", seconds, f"exact {exact:.3f}; in any order {any_order:.3f}")
    yield goal("share of exact captions", exact, at_least=0.8)
