"""Train each convolutional architecture for a second or two on small digits.

Run: python examples/topics/convolutions.py (a few seconds)
"""

from sklearn.datasets import load_digits

from occamkit.nn import ImageClassifier

QUICK = {"epochs": 1}


def main(epochs: int = 8) -> None:
    digits = load_digits()
    brief = {"augment": False, "batch_size": 32, "epochs": epochs, "random_state": 0}
    for model in (
        ImageClassifier("lenet", pooling="average", **brief),
        ImageClassifier("alexnet", normalization="group", **brief),
        ImageClassifier("inception", **brief),
        ImageClassifier("densenet", **brief),
    ):
        model.fit(digits.images[:1000:2], digits.target[:1000:2])
        accuracy = model.score(digits.images[1:1000:2], digits.target[1:1000:2])
        print(f"{model.architecture} reads {accuracy:.0%} of new digits")


if __name__ == "__main__":
    main()
