"""Give each recurrent cell, and each form of language model, something to remember.

Run: python examples/topics/recurrence.py (a few seconds)
"""

from occamkit.nn import LanguageModel, SequenceClassifier

QUICK = {"epochs": 1}


def main(epochs: int = 6) -> None:
    brief = {"hidden_size": 16, "epochs": epochs, "random_state": 0}
    # The letter after an "a" depends on the one before it, so without memory the best is 1.41.
    rhyme = "abac" * 300
    for model in (
        LanguageModel("recurrent", cell="plain", context=8, **brief),
        LanguageModel("recurrent", cell="lstm", context=8, **brief),
        LanguageModel("variational", context=8, **brief),
        LanguageModel("convolution", context=8, **brief),
        LanguageModel("attention", context=8, **brief),
    ):
        name = f"{model.cell} cells" if model.architecture == "recurrent" else model.architecture
        print(f"Perplexity of abacabac..., {name}: {model.fit(rhyme).perplexity(rhyme[:40]):.2f}")

    words = [f"{n * 37 % 512:09b}" for n in range(400)]
    initials = [word[0] for word in words]
    for cell in ("gru", "gru_reset_first"):
        reader = SequenceClassifier(cell=cell, n_layers=2, bidirectional=True, **brief)
        accuracy = reader.fit(words[:300], initials[:300]).score(words[300:], initials[300:])
        print(f"Two layers of {cell} recall {accuracy:.0%} of first letters")


if __name__ == "__main__":
    main()
