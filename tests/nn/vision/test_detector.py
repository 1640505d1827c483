import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import load, save
from occamkit.errors import InputError, NotFittedError

pytest.importorskip("torch")

from occamkit.nn.vision import Detector

BOX = [2, 2, 8, 8]


def bars(n, seed, size=(20, 28)):
    """Return images with perhaps a bright bar on the left, and a dark one on the right."""
    rng = np.random.default_rng(seed)
    images, boxes, labels = rng.normal(0, 0.3, (n, *size)), [], []
    for image in images:
        boxes.append([])
        labels.append([])
        for half, (label, width, height) in enumerate([("bright", 10, 6), ("dark", 6, 12)]):
            if rng.random() < 0.6:
                x = half * size[1] // 2 + rng.integers(size[1] // 2 - width)
                y = rng.integers(size[0] - height)
                image[y : y + height, x : x + width] += 1 - 2 * half
                boxes[-1].append([x, y, x + width, y + height])
                labels[-1].append(label)
    return images, boxes, labels


@pytest.fixture(scope="module")
def model():
    return Detector(width=8, epochs=8, flip=True, random_state=0).fit(*bars(300, 0))


def test_it_finds_and_names_new_objects(model):
    assert model.classes_.tolist() == ["bright", "dark"]
    assert model.anchors_.tolist() == [[10, 6], [6, 12]]
    assert model.score(*bars(100, 1)) > 0.95
    assert model.score(*bars(30, 2, size=(27, 41))) > 0.9


def test_scores_add_up_to_the_number_of_objects_and_empty_images_give_none(model):
    images, boxes, _ = bars(100, 3)
    total = sum(found.scores.sum() for found in model.predict(images, min_score=0))
    assert_allclose(total, sum(map(len, boxes)), rtol=0.1)
    empty = model.predict(images[[not item for item in boxes]])
    assert {found.boxes.shape for found in empty} == {(0, 4)}


def test_a_saved_detector_gives_the_same_answers(model, tmp_path):
    images = bars(5, 4)[0]
    save(model, tmp_path / "model.occam")
    loaded = load(tmp_path / "model.occam")
    for before, after in zip(model.predict(images, 0), loaded.predict(images, 0), strict=True):
        for name in ("boxes", "labels", "scores"):
            assert_array_equal(getattr(before, name), getattr(after, name))


def test_it_trains_without_labels_on_batches_with_no_object():
    images = np.random.default_rng(0).integers(256, size=(4, 9, 13, 3), dtype=np.uint8)
    model = Detector(width=2, epochs=1, batch_size=1).fit(images, [[BOX], [], None, []])
    assert model.classes_.tolist() == [0]
    assert len(model.predict(images)) == 4


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        ([[BOX]], None, "each of the 2 images"),
        ([[BOX], [BOX, [8, 8, 4, 4]]], None, "Box 1 of image 1's.*no area"),
        ([[BOX], [[2, 2, 8, 18]]], None, "Box 0 of image 1's.*20 wide and 10 high"),
        ([[[2, 2, np.nan, 8]], []], None, "Box 0 of image 0's.*not finite"),
        ([BOX, BOX], None, "image 0's boxes has shape"),
        ([[], []], None, "No image has a box"),
        ([[[0.1, 0.1, 0.5, 0.5]], []], None, "fractions of the image"),
        ([[BOX], [BOX]], [["a"], []], "image 1's labels has shape"),
        ([[BOX], [BOX]], [["a"], [None]], "missing in image 1's labels"),
        ([[BOX], [BOX]], [["a"], [1]], "text and some are numbers"),
    ],
)
def test_bad_objects_are_named_and_leave_it_unfitted(boxes, labels, message):
    model, images = Detector(), np.zeros((2, 10, 20))
    with pytest.raises(InputError, match=message):
        model.fit(images, boxes, labels)
    with pytest.raises(NotFittedError):
        model.predict(images)


@pytest.mark.parametrize(
    "options", [{"n_levels": 5}, {"max_shift": 4}, {"width": 1}, {"n_anchors": 0}, {"max_iou": 2}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Detector(**options).fit(np.zeros((1, 10, 20)), [[BOX]])
