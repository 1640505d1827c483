import numpy as np
import pytest
from numpy.testing import assert_allclose

torch = pytest.importorskip("torch")

from occamkit.errors import DataWarning, InputError  # noqa: E402
from occamkit.nn._pixels import ImageScaling, check_images  # noqa: E402

BYTES = np.random.default_rng(0).integers(0, [256, 100, 30], (6, 5, 7, 3)).astype(np.uint8)


def scaled(scaling, images):
    return scaling(torch.tensor(scaling.check(images))).numpy()


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "i8", "f2", "f8"])
def test_each_channel_is_standardised_whatever_the_type(dtype):
    images = BYTES.astype(dtype)
    expected = (BYTES - BYTES.mean((0, 1, 2))) / BYTES.std((0, 1, 2))
    result = scaled(ImageScaling.from_images(check_images(images)), images)
    assert_allclose(result, expected.transpose(0, 3, 1, 2), atol=1e-5)


@pytest.mark.parametrize(("unit", "offset"), [(1e-60, 0), (1e60, 0), (1e-3, [0, 1.7e9, 0])])
def test_units_beyond_float32_lose_nothing(unit, offset):
    images = BYTES * unit + offset
    result = scaled(ImageScaling.from_images(check_images(images)), images)
    assert_allclose(result, scaled(ImageScaling.from_images(BYTES), BYTES), atol=1e-4)


def test_oblong_images_with_channels_first_are_warned_of():
    with pytest.warns(DataWarning, match="channels seem to come first"):
        check_images(np.moveaxis(BYTES, -1, 1))


def test_eight_and_sixteen_bits_are_interchangeable():
    words = BYTES.astype(np.uint16) * 257
    for seen, new in ((BYTES, words), (words, BYTES)):
        scaling = ImageScaling.from_images(seen)
        assert_allclose(scaled(scaling, new), scaled(scaling, seen), atol=1e-5)


def test_other_units_are_warned_of():
    with pytest.warns(DataWarning, match=r"0\.0039 times"):
        ImageScaling.from_images(BYTES).check(BYTES / 255)


def test_volumes_of_a_constant_value_and_of_any_size():
    scaling = ImageScaling.from_images(check_images(np.full((2, 4, 5, 6), 7), n_axes=3))
    batch = torch.tensor(scaling.check(np.full((1, 8, 5, 6), 7), any_size=True))
    assert torch.equal(scaling(batch), torch.zeros(1, 1, 8, 5, 6))


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((5, 784)), "reshape flattened"),
        (np.zeros((0, 8, 8)), "no axis empty"),
        (np.zeros((5, 3, 8, 8)), "channels seem to come first"),
        ([np.zeros((4, 4)), np.zeros((4, 5))], "differ in shape"),
        (np.zeros((2, 4, 4), complex), "pixel values"),
        (np.where(np.arange(32).reshape(2, 4, 4) == 23, np.nan, 0), r"Image 1 .* \(1, 3\)"),
        (np.ma.masked_equal(np.arange(32).reshape(2, 4, 4), 23), r"Image 1 .* \(1, 3\)"),
        (BYTES[..., 0], r"needs \(5, 7, 3\)"),
        (BYTES[0], "single image in a list"),
    ],
)
def test_bad_images_are_refused(images, message):
    with pytest.raises(InputError, match=message):
        ImageScaling.from_images(BYTES).check(images)
