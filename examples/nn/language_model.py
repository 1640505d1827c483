"""A language model learns a generated logbook, and is surprised by the two mistakes in an entry.

Run: python examples/nn/language_model.py [picture.png] (a few seconds)
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from occamkit.nn import LanguageModel

PARTS = {"pump": "bar", "motor": "rpm", "heater": "kelvin", "valve": "percent"}
VERBS = ("rose to", "fell to", "held at")
SUSPECT = "the motor rose to 47 bar. the heater held ta 62 kelvin."


def logbook(n: int, rng: np.random.Generator) -> str:
    return "".join(
        f"the {part} {rng.choice(VERBS)} {rng.integers(10, 100)} {PARTS[part]}. "
        for part in rng.choice(list(PARTS), n)
    )


def main(picture_path: str = "language_model.png") -> None:
    rng = np.random.default_rng(0)
    model = LanguageModel(
        "convolution", hidden_size=24, epochs=7, learning_rate=0.02, random_state=0
    )
    model.fit(logbook(500, rng))
    print(f"Perplexity of new entries: {model.perplexity(logbook(100, rng)):.3f}")
    print(model.generate("the pump ", 80, temperature=0.7))

    bits = -model.log_probabilities(SUSPECT) / np.log(2)
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots()
    axes.bar(range(len(bits)), bits)
    axes.set_xticks(range(len(bits)), list(SUSPECT), family="monospace")
    axes.set(title="A wrong unit and a misspelling", ylabel="surprise (bits)", xmargin=0.01)
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
