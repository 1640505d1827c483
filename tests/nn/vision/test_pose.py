import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import load, save
from occamkit.errors import InputError

pytest.importorskip("torch")

from occamkit.nn.vision import PoseEstimator


def spots(n, seed):
    """Return images with a bright spot and, in seven of ten, a dark one; and their centres."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, [21, 14], (n, 2, 2))
    points[rng.random(n) < 0.3, 1] = np.nan
    pixels = np.stack(np.meshgrid(np.arange(22), np.arange(15)), axis=-1)
    inks = np.nan_to_num(np.exp(-np.square(pixels - points[:, :, None, None]).sum(axis=-1) / 4))
    return inks[:, 0] - inks[:, 1] + rng.normal(0, 0.05, (n, 15, 22)), points


@pytest.fixture(scope="module")
def model():
    model = PoseEstimator(width=8, epochs=10, validation_fraction=0.25, random_state=0)
    return model.fit(*spots(500, 0))


def test_keypoints_are_found_to_a_fraction_of_a_pixel(model):
    images, points = spots(200, 1)
    errors = model.predict(images) - points
    assert np.nanmedian(np.linalg.norm(errors, axis=-1)) < 0.4
    assert_allclose(np.nanmedian(errors, axis=(0, 1)), 0, atol=0.1)
    assert model.score(images, points) > 0.9


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_circles_hold_their_share_of_new_keypoints(model, level):
    images, points = spots(400, 2)
    found = model.locate(images, level)
    inside = np.linalg.norm(found.points - points, axis=-1) <= found.radius
    assert_allclose(inside[~np.isnan(points[..., 0])].mean(), level, atol=0.08)


def test_it_knows_when_a_keypoint_is_absent(model):
    images, points = spots(200, 3)
    found, absent = model.locate(images), np.isnan(points[..., 0])
    assert np.mean((found.presence < 0.5) == absent) > 0.95
    assert np.median(found.radius[absent]) > 3 * np.median(found.radius[~absent])


def test_too_few_held_out_keypoints_give_infinite_circles(model):
    images, points = spots(4, 4)
    assert np.isinf(model.locate(images, level=0.999).radius).all()
    unchecked = PoseEstimator(width=2, epochs=1, validation_fraction=0).fit(images, points)
    assert np.isinf(unchecked.locate(images).radius).all()


def test_a_saved_estimator_gives_the_same_answers(model, tmp_path):
    images = spots(5, 5)[0]
    save(model, tmp_path / "model.occam")
    loaded = load(tmp_path / "model.occam")
    assert_array_equal(loaded.locate(images).radius, model.locate(images).radius)
    assert_array_equal(loaded.heat_maps(images), model.heat_maps(images))
    assert_allclose(loaded.heat_maps(images).sum(axis=(2, 3)), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[3, 3], [4, 4]], "has shape"),
        ([[[3, 3]]], "2 images but keypoints has 1"),
        ([[[3, 3]], [[3, 15]]], "Keypoint 0 of image 1.*20 wide and 10 high"),
        ([[[3, 3]], [[-1, -1]]], "Keypoint 0 of image 1.*NaN if it is missing"),
        ([[[3, np.nan]], [[3, 3]]], "Keypoint 0 of image 0.*neither finite nor missing"),
        ([[[3, 3], [np.nan, np.nan]]] * 2, "Keypoint 1 is missing in every image"),
        ([[[0.2, 0.3]]] * 2, "fractions of the image"),
    ],
)
def test_bad_keypoints_are_named(points, message):
    with pytest.raises(InputError, match=message):
        PoseEstimator().fit(np.zeros((2, 10, 20)), points)
