"""Rewriting generated dates in one standard form, and where the translator looks as it does so.

Run: python examples/nn/translator.py [picture.png] (a few seconds)
"""

import sys
from datetime import date, timedelta

import numpy as np
from matplotlib.figure import Figure

from occamkit.nn import Translator

FORMS = ("%d %B %Y", "%b %d, %Y", "%d.%m.%Y")


def main(picture_path: str = "translator.png") -> None:
    rng = np.random.default_rng(0)
    days = [date(1950, 1, 1) + timedelta(int(n)) for n in rng.choice(30_000, 1700, replace=False)]
    X = [day.strftime(FORMS[i % 3]) for i, day in enumerate(days)]
    y = [day.isoformat() for day in days]
    model = Translator(
        unit="character", hidden_size=48, dropout=0, epochs=7, learning_rate=0.02, random_state=0
    ).fit(X[:1500], y[:1500])
    print(f"Share of new dates that are exactly right: {model.score(X[1500:], y[1500:]):.3f}")

    figure = Figure(figsize=(11, 3.6), layout="constrained")
    panels = figure.subplots(1, 3)
    for axes, alignment in zip(panels, model.attention_weights(X[1500:1503]), strict=True):
        shades = axes.imshow(alignment.weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(alignment.source)), alignment.source)
        axes.set_yticks(range(len(alignment.target)), alignment.target)
        axes.set_title(f"{''.join(alignment.source)} → {''.join(alignment.target)}", size=10)
    figure.colorbar(shades, ax=panels, label="attention")
    figure.savefig(picture_path, dpi=110)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
