import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import load, save
from occamkit.errors import InputError

pytest.importorskip("torch")

from occamkit.nn.vision import Segmenter, dice

QUICK = {"width": 6, "batch_size": 8, "learning_rate": 0.03, "random_state": 0}


def balls(n, size, seed, noise=0.6):
    """Return noisy images or volumes of one ball each, and their masks."""
    rng = np.random.default_rng(seed)
    grid = np.stack(np.indices(size), axis=-1)
    centres = rng.uniform(1, np.subtract(size, 2), (n, len(size)))
    masks = np.array([np.linalg.norm(grid - centre, axis=-1) < 3.5 for centre in centres])
    return masks + rng.normal(0, noise, masks.shape), masks


@pytest.fixture(scope="module")
def model():
    """Trained on colour images in which half of the pixels are unlabelled."""
    images, masks = balls(200, (17, 21), 0)
    masks = np.where(np.random.default_rng(0).random(masks.shape) < 0.5, 255, 7 * masks)
    model = Segmenter(unlabelled=255, flip=True, epochs=8, **QUICK)
    return model.fit(colour(images), masks.astype(np.uint8))


def colour(images):
    return images[..., None] * [1, -2, 0]


def test_it_learns_a_rare_class_from_partial_labels(model):
    images, masks = balls(50, (17, 21), 1)
    assert model.classes_.tolist() == [0, 7]
    assert dice(model.predict(colour(images)), 7 * masks, label=7) > 0.85
    assert model.score(colour(images), 7 * masks) > 0.85


def test_probabilities_are_calibrated_despite_the_class_weights(model):
    images, masks = balls(200, (17, 21), 2)
    probs = model.predict_proba(colour(images))
    assert_allclose(probs.sum(axis=-1), 1, rtol=1e-5)
    for low, high in [(0.02, 0.3), (0.3, 0.7), (0.7, 0.98)]:
        group = (low < probs[..., 1]) & (probs[..., 1] < high)
        assert_allclose(probs[group, 1].mean(), masks[group].mean(), atol=0.07)


def test_it_segments_larger_and_smaller_images(model):
    pairs = [balls(10, size, 3) for size in [(45, 38), (12, 50), (13, 11)]]
    images, masks = ([item for pair in pairs for item in pair[i]] for i in (0, 1))
    predicted = model.predict([colour(image) for image in images])
    assert dice([mask == 7 for mask in predicted], masks) > 0.8


def test_a_saved_segmenter_gives_the_same_answers(model, tmp_path):
    images = colour(balls(3, (20, 30), 4)[0])
    save(model, tmp_path / "model.occam")
    assert_array_equal(
        load(tmp_path / "model.occam").predict_proba(images), model.predict_proba(images)
    )


def test_it_learns_from_patches_of_volumes_of_different_sizes():
    pairs = [balls(8, size, 5, noise=0.5) for size in [(9, 12, 14), (7, 11, 11), (10, 15, 11)]]
    scans, masks = ([item for pair in pairs for item in pair[i]] for i in (0, 1))
    model = Segmenter(patch_size=(9, 11, 11), epochs=12, **QUICK).fit(scans, masks)
    scans, masks = balls(10, (11, 13, 12), 6, noise=0.5)
    predicted = model.predict(scans)
    assert predicted.dtype == bool
    assert dice(predicted, masks) > 0.85


def test_the_masks_tell_a_volume_from_an_image_with_channels():
    X, masks = balls(3, (8, 9, 10), 7)
    for y in (masks, masks.any(axis=-1)):
        assert Segmenter(epochs=1, **QUICK).fit(X, y).predict(X).shape == y.shape


def test_one_image_with_a_few_labelled_pixels_is_enough_to_train():
    scribbles = np.full((1, 40, 40), -1)
    scribbles[0, 2, :4] = 0, 0, 1, 1
    images = np.random.default_rng(0).random((1, 40, 40))
    model = Segmenter(patch_size=8, epochs=2, **QUICK).fit(images, scribbles)
    assert model.temperature_ == 1
    assert np.isfinite(model.predict_proba(images)).all()


@pytest.mark.parametrize(
    ("shape", "masks", "message"),
    [
        ((2, 9, 9, 3), np.ones((2, 9, 9, 3)), "no axis of colours"),
        ((2, 9, 9), np.ones((2, 9, 9, 6)), "no axis of colours or classes"),
        ((9, 9), np.eye(9), "single mask in a list"),
        ((2, 9, 9), [np.eye(9)], "2 images but 1 masks"),
        ((2, 9, 9), [np.eye(9), np.eye(8)], r"Image 1 has size \(9, 9\) but its mask"),
        ((2, 9, 9), [np.eye(9), np.eye(9) / 2], r"masks\[1\] holds 0.5"),
        ((1, 9, 9), [np.eye(9) - 1], r"only classes are \[0\]"),
        ((1, 20, 20), [np.arange(400).reshape(20, 20)], "too many for classes"),
        ((1, 5, 5), [np.eye(5)], "at least 8 pixels"),
    ],
)
def test_bad_masks_are_named(shape, masks, message):
    with pytest.raises(InputError, match=message):
        Segmenter().fit(np.zeros(shape), masks)
