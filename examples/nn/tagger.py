"""Finding when an ion channel is open, in generated recordings of its noisy current.

Run: python examples/nn/tagger.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit.nn import SequenceTagger


def recording(length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    is_open = (rng.integers(2) + np.cumsum(rng.random(length) < 0.06)) % 2
    return is_open + rng.normal(0, 0.6, length), is_open


def main(picture_path: str = "tagger.png") -> None:
    rng = np.random.default_rng(0)
    X, y = zip(*(recording(rng.integers(20, 40), rng) for _ in range(400)), strict=True)
    model = SequenceTagger(hidden_size=16, epochs=8, learning_rate=0.03, random_state=0).fit(X, y)
    currents, states = zip(*(recording(200, rng) for _ in range(20)), strict=True)
    print(f"Accuracy of a threshold: {np.mean((np.array(currents) > 0.5) == states):.3f}")
    print(f"Accuracy of the tagger: {model.score(currents, states):.3f}")

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    top.plot(currents[0], color="0.4", linewidth=0.8)
    top.set(title="A new recording", ylabel="current")
    bottom.fill_between(range(200), states[0], step="mid", alpha=0.25, label="truly open")
    bottom.plot(model.predict_proba(currents[:1])[0][:, 1], label="probability of open")
    bottom.set(xlabel="step", ylabel="probability")
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
