"""Train a translator from English to French, and see which words it looks at as it writes.

Run: python -m examples gallery/attention (about 60 seconds; needs occamkit[nn])

The sentences are by the contributors of Tatoeba (https://tatoeba.org), under CC BY 2.0 FR.
Without the reference data, a small grammar generates some.
"""

import csv
from itertools import product
from pathlib import Path

from examples.gallery._shared import REFERENCE_DATA, new_figure, save
from occamkit.nn import Translator

QUICK = {"n_pairs": 600, "epochs": 15, "hidden_size": 32}
TABLE = REFERENCE_DATA / "text" / "tatoeba_en_fr.csv"
SHOWN = {
    "She has a black cat.": "Elle a un chat noir.",
    "We want a red book.": "Nous voulons un livre rouge.",
    "He sees a white dog.": "Il voit un chien blanc.",
}
GRAMMAR = (
    {"She has": "Elle a", "We want": "Nous voulons", "He sees": "Il voit", "I have": "J'ai"},
    {"a": "un", "my": "mon", "your": "ton", "our": "notre", "this": "ce"},
    {"black": "noir", "red": "rouge", "white": "blanc", "green": "vert", "blue": "bleu"},
    {"cat": "chat", "book": "livre", "dog": "chien", "hat": "chapeau", "bag": "sac"},
)


def sentences(table: Path) -> tuple[list[list[str]], str]:
    """Return pairs of English and French, and where they come from."""
    if table.is_file():
        with table.open(encoding="utf-8", newline="") as file:
            return list(csv.reader(file))[1:], "Trained on sentences from Tatoeba, CC BY 2.0 FR"
    pairs = []
    for parts in product(*(part.items() for part in GRAMMAR)):
        english, (subject, article, colour, noun) = zip(*parts, strict=True)
        pairs.append([" ".join(english) + ".", f"{subject} {article} {noun} {colour}."])
    return pairs, "Generated sentences: the Tatoeba table was not found"


def main(
    picture_path: str = "attention.png",
    n_pairs: int = 40_000,
    epochs: int = 4,
    hidden_size: int = 96,
    table: Path = TABLE,
) -> None:
    pairs, source = sentences(table)
    print(source)
    english, french = zip(*[pair for pair in pairs if pair[0] not in SHOWN][:n_pairs], strict=True)
    model = Translator(hidden_size=hidden_size, epochs=epochs, learning_rate=0.01, random_state=0)
    model.fit(english, french)
    for sentence, translation in zip(SHOWN, model.predict([*SHOWN]), strict=True):
        print(f"{sentence} → {translation}")
    # So brief a training still makes slips, so the picture follows the right translations.
    alignments = model.attention_weights([*SHOWN], [*SHOWN.values()])

    figure = new_figure(3.5)
    panels = figure.subplots(1, 3)
    for axes, sentence, found in zip(panels, SHOWN, alignments, strict=True):
        shades = axes.imshow(found.weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(found.source)), [token.strip() for token in found.source])
        axes.set_yticks(range(len(found.target)), [token.strip() for token in found.target])
        axes.set(title=sentence, xlabel="English")
    panels[0].set_ylabel("French, as given")
    figure.colorbar(shades, ax=panels, label="attention")
    save(figure, picture_path, source)
