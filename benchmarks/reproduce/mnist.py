"""Each of ImageClassifier's architectures, with its defaults, on MNIST's digits."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks._mnist import load_mnist
from benchmarks.harness import goal, heading, row
from occamkit.calibration import expected_calibration_error
from occamkit.nn import ImageClassifier


def run() -> Iterator[bool]:
    images, digits, test_images, test_digits = load_mnist()
    heading("ImageClassifier: 10,000 MNIST digits to train on, 5,000 others to test on (CPU time)")
    for architecture in ("lenet", "alexnet", "inception", "densenet"):
        start = time.process_time()
        model = ImageClassifier(architecture, random_state=0).fit(images, digits)
        seconds = time.process_time() - start
        dist = model.predict_dist(test_images)
        accuracy = np.mean(dist.classes[dist.probs.argmax(axis=1)] == test_digits)
        error = expected_calibration_error(dist, test_digits)
        log_loss = -dist.logpdf(test_digits).mean()
        row(architecture, seconds, f"log loss {log_loss:.4f}, calibration error {error:.4f}")
        is_default = architecture == ImageClassifier().architecture
        yield goal(f"{architecture}'s accuracy", accuracy, at_least=0.985 if is_default else 0.975)
        if is_default:
            yield goal(f"{architecture}'s calibration error", error, at_most=0.01)
