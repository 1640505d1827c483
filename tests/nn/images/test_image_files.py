import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("torch")

from PIL import Image

from occamkit.errors import DataWarning, InputError
from occamkit.nn import ImageClassifier
from occamkit.nn.images import find_images, read_folder, read_images

RAMP = np.add.outer(10 * np.arange(8), 12 * np.arange(12)).astype(np.uint8)


def write(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def test_every_mode_gives_the_same_picture(tmp_path):
    kinds = {"L": "pgm", "LA": "png", "P": "gif", "RGB": "bmp", "RGBA": "png", "CMYK": "tif"}
    for mode, suffix in kinds.items():
        write(tmp_path / f"{mode}.{suffix}", Image.fromarray(RAMP).convert(mode))
    images = read_images(find_images(tmp_path))
    assert images.dtype == np.uint8
    assert_array_equal(images, np.broadcast_to(RAMP[..., None], (6, 8, 12, 3)))


def test_transparent_pixels_are_white(tmp_path):
    assert (read_images(write(tmp_path / "a.png", np.zeros((4, 4, 4), np.uint8))) == 255).all()


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bits_are_kept_and_eight_are_widened(tmp_path, suffix):
    deep = RAMP.astype(np.uint16) * 250 + 1
    images = read_images([write(tmp_path / f"a.{suffix}", deep), write(tmp_path / "b.png", RAMP)])
    assert images.dtype == np.uint16
    assert_array_equal(images[..., 0], [deep, RAMP.astype(int) * 257])


def test_floats_are_kept_and_not_mixed_with_bytes(tmp_path):
    floats = write(tmp_path / "a.tif", RAMP / np.float32(-7))
    assert_array_equal(read_images(floats)[0, ..., 0], RAMP / np.float32(-7))
    with pytest.raises(InputError, match=r"a\.tif has 32-bit"):
        read_images([floats, write(tmp_path / "b.png", RAMP)])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_photo_taken_sideways_is_set_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = write(tmp_path / f"a.{suffix}", np.rot90(RAMP), exif=exif)
    assert_allclose(read_images(path)[0, ..., 0].astype(int), RAMP, atol=4)


def test_the_size_is_the_median_within_a_limit(tmp_path):
    sizes = [(10, 10), (300, 600), (400, 900)]
    files = [write(tmp_path / f"{h}.png", np.full((h, w), 9, np.uint8)) for h, w in sizes]
    assert_array_equal(read_images(files), np.full((3, 64, 128, 1), 9))
    assert read_images(files, 5, channels=3).shape == (3, 5, 5, 3)


def test_what_is_skipped_is_named(tmp_path):
    for name in ("cat/a.PNG", "cat/old/b.png", "dog/c.png", "loose.png", ".cache/d.png"):
        write(tmp_path / name, RAMP)
    frame = Image.fromarray(RAMP)
    write(tmp_path / "dog/stack.tif", frame, save_all=True, append_images=[frame])
    for name in ("cat/notes.txt", "cat/._a.png", "dog/Thumbs.db"):
        (tmp_path / name).write_text("text")
    (tmp_path / "emu").mkdir()
    (tmp_path / "dog/loop").symlink_to(tmp_path)
    with pytest.warns(DataWarning) as caught:
        assert read_folder(tmp_path)[1].tolist() == ["cat", "cat", "dog", "dog"]
    for warning, name in zip(caught, ["notes.txt", "loose.png", "emu", "stack.tif"], strict=True):
        assert name in str(warning.message)


def test_bad_folders_and_files_are_named(tmp_path):
    with pytest.raises(InputError, match="Cannot read the folder"):
        read_folder(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no images"):
        read_folder(tmp_path)
    path = write(tmp_path / "a.bmp", RAMP)
    with pytest.raises(InputError, match="one subfolder for each class"):
        read_folder(tmp_path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"Cannot read the image .*a\.bmp"):
        read_images(path)


def test_a_classifier_learns_from_a_folder_of_mixed_sizes(tmp_path):
    rng = np.random.default_rng(0)
    for i in range(40):
        pixels = rng.integers(100, size=(*rng.integers(8, 30, 2), 3), dtype=np.uint8)
        pixels[..., i % 2] += 120
        write(
            tmp_path / ("train" if i < 30 else "test") / ("red", "green")[i % 2] / f"{i}.jpg",
            pixels,
        )
    model = ImageClassifier(image_size=8, epochs=6, batch_size=8, random_state=0)
    assert model.fit(tmp_path / "train").score(tmp_path / "test") == 1
    files = find_images(tmp_path / "test")
    assert model.predict(str(tmp_path / "test")).tolist() == [file.parent.name for file in files]
    assert model.predict(np.array(files[::-5], dtype=str)).tolist() == ["red", "green"]
    assert model.predict(files[0]).tolist() == ["green"]
