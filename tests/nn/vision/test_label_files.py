import contextlib
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("torch")

import globox
import nibabel
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from occamkit import nn
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.nn.images import read_captions, read_images
from occamkit.nn.vision import (
    Detections,
    average_precision,
    dice,
    read_boxes,
    read_keypoints,
    read_masks,
)
from occamkit.nn.vision._pairs import check_pairs

NAMES = np.array(["red", "green"])


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def scenes(n, zoom=1):
    """Yield an image of its own size with one coloured square, its box, and its colour."""
    rng = np.random.default_rng(0)
    for i in range(n):
        size = rng.integers(20, 33, 2)
        image = rng.integers(60, size=(*size, 3), dtype=np.uint8)
        y, x = rng.integers(1, size - 9)
        image[y : y + 8, x : x + 8, i % 2] = 250
        yield image.repeat(zoom, 0).repeat(zoom, 1), zoom * np.array([x, y, x + 8, y + 8]), i % 2


def labelled_folder(folder, form, n=4, zoom=1):
    """Have another library write the labels."""
    notes = globox.AnnotationSet()
    for i, (image, box, colour) in enumerate(scenes(n, zoom)):
        write(folder / "images" / f"{i:02}.png", image)
        corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), box.tolist(), strict=True))
        one = globox.BoundingBox(label=str(NAMES[colour]), **corners)
        notes.add(globox.Annotation(f"{i:02}.png", image.shape[1::-1], [one]))
    if form == "voc":
        notes.save_pascal_voc(folder / "Annotations")
    elif form == "coco":
        notes.save_coco(folder / "instances.json", auto_ids=True)
    else:
        notes.save_yolo_v5(folder / "labels", label_to_id={"red": 0, "green": 1})
        write(folder / "data.yaml", "names:\n  0: red\n  1: green\n")
    return folder


@pytest.mark.parametrize("form", ["voc", "coco", "yolo"])
def test_each_format_gives_the_boxes_that_were_written(form, tmp_path):
    labelled_folder(tmp_path, form)
    apart = tmp_path / {"voc": "Annotations", "coco": "instances.json", "yolo": "labels"}[form]
    for files, boxes, labels in (read_boxes(tmp_path), read_boxes(tmp_path / "images", apart)):
        assert [file.name for file in files] == ["00.png", "01.png", "02.png", "03.png"]
        assert_allclose(np.vstack(boxes), [box for _, box, _ in scenes(4)], atol=1e-9)
        assert np.hstack(labels).tolist() == ["red", "green"] * 2


def test_an_image_without_labels_is_empty_only_for_yolo(tmp_path):
    for form in ("voc", "yolo"):
        write(labelled_folder(tmp_path / form, form) / "images/new.png", np.zeros((9, 9), np.uint8))
    assert [len(own) for own in read_boxes(tmp_path / "yolo")[1]] == [1, 1, 1, 1, 0]
    with pytest.warns(DataWarning, match=r"no labels: .*new\.png"):
        assert len(read_boxes(tmp_path / "voc")[0]) == 4


def coco(*annotations, name="a.png", width=20):
    images = [{"id": 7, "file_name": name, "width": width, "height": 10}]
    notes = [{"image_id": 7, "category_id": 3} | note for note in annotations]
    return {"images": images, "annotations": notes, "categories": [{"id": 3, "name": "cell"}]}


def test_crowds_and_flat_boxes_are_left_out_and_others_clipped(tmp_path):
    write(tmp_path / "a.png", np.zeros((10, 20), np.uint8))
    boxes = [{"bbox": [15, 2, 9, 4]}, {"bbox": [1, 1, 0, 5]}, {"bbox": [0, 0, 9, 9], "iscrowd": 1}]
    write(tmp_path / "all.json", coco(*boxes))
    with pytest.warns(DataWarning, match="Left out 1 box"):
        assert read_boxes(tmp_path)[1][0].tolist() == [[15, 2, 20, 6]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.md", "", "holds no boxes"),
        ("a.xml", "<annotation><object>", r"labels in .*a\.xml"),
        ("a.xml", "<annotation><object/></annotation>", "lacks 'bndbox/xmin'"),
        ("a.txt", "\n0 3 4 10 8", "line 2 is not a class"),
        ("a.txt", "0 nan 0.5 0.1 0.1", "not a number"),
        ("b.json", coco({"bbox": [1, 2, 3]}), r"labels in .*b\.json"),
        ("b.json", coco({"bbox": [1, 2, 3, 4]}, width=40), "40 wide and 10 high, but"),
        ("b.json", coco({"bbox": [1, 2, 3, 4]}, name="../outside.png"), "has 0 of that name"),
    ],
)
def test_bad_labels_are_named(name, content, message, tmp_path):
    for image in ("outside.png", "set/a.png"):
        write(tmp_path / image, np.zeros((10, 20), np.uint8))
    write(tmp_path / "set" / name, content)
    with pytest.raises(InputError, match=message):
        nn.Detector().fit(tmp_path / "set")


@pytest.mark.parametrize(("zoom", "settings"), [(1, {}), (3, {"image_size": 32})])
def test_a_detector_learns_from_a_folder_of_mixed_sizes(zoom, settings, tmp_path):
    labelled_folder(tmp_path, "voc", 32, zoom)
    model = nn.Detector(width=6, epochs=25, batch_size=8, random_state=0, **settings)
    assert model.fit(tmp_path).score(tmp_path) > 0.85
    arrays = [image for image, *_ in scenes(3, zoom)]
    for own, filed in zip(model.predict(arrays), model.predict(tmp_path), strict=False):
        assert_allclose(own.boxes[:1], filed.boxes[:1], atol=0.5)


def test_large_images_are_shrunk_as_far_as_their_small_objects_allow():
    images, model = np.zeros((2, 200, 1600), np.uint8), nn.Detector(width=2, epochs=1)
    assert model.fit(images, [[[0, 0, 160, 160]]] * 2).zoom_ == 0.2
    assert model.fit(images, [[[0, 0, 160, 160], [0, 0, 32, 32]]] * 2, [[1, 2]] * 2).zoom_ == 0.5


def test_average_precision_agrees_with_pycocotools():
    rng, truth, found = np.random.default_rng(0), COCO(), []
    corners, sides = rng.uniform(0, 100, (30, 6, 2)), rng.uniform(10, 30, (30, 6, 2))
    boxes, labels = np.dstack([corners, corners + sides]), rng.integers(3, size=(30, 6))
    for own, names in zip(boxes, labels, strict=True):
        rows = rng.integers(6, size=9)
        named = np.where(rng.random(9) < 0.8, names[rows], 0)
        found.append(Detections(own[rows] + rng.uniform(-4, 4, (9, 4)), named, rng.random(9)))

    def notes(images):
        rows = ((i, *row) for i, image in enumerate(images) for row in zip(*image, strict=True))
        return [
            {"id": k + 1, "image_id": i, "category_id": int(label), "score": score, "area": 1}
            | {"bbox": [*box[:2], *(box[2:] - box[:2])], "iscrowd": 0}
            for k, (i, box, label, score) in enumerate(rows)
        ]

    truth.dataset = {"annotations": notes(zip(boxes, labels, labels, strict=True)), "info": {}}
    truth.dataset |= {"images": [{"id": i} for i in range(30)]}
    truth.dataset |= {"categories": [{"id": i} for i in range(3)]}
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        check = COCOeval(truth, truth.loadRes(notes(vars(one).values() for one in found)), "bbox")
        # Its usual 101 recalls only approximate the area.
        check.params.recThrs, check.params.iouThrs = np.linspace(0, 1, 20_001), np.array([0.5, 0.7])
        check.evaluate()
        check.accumulate()
    ours = [average_precision(found, boxes, labels, iou) for iou in (0.5, 0.7)]
    assert_allclose(ours, check.eval["precision"][..., 0, -1].mean(axis=(1, 2)), atol=2e-4)


MASK = np.random.default_rng(0).choice(np.uint8([0, 2, 7]), (15, 20)).repeat(9, 0).repeat(9, 1)


@pytest.mark.parametrize("size", [None, 50, (301, 77)])
def test_a_mask_is_never_interpolated(size, tmp_path):
    many = np.arange(200, dtype=np.uint8)[::2].reshape(10, 10).repeat(30, 0).repeat(30, 1)
    for mask in (MASK, MASK.astype(np.uint16) * 1000, many):
        assert_array_equal(
            np.unique(read_images(write(tmp_path / "a.png", mask), size)), np.unique(mask)
        )


def test_a_photograph_is_still_smoothed(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(200, 200), dtype=np.uint8)
    assert read_images(write(tmp_path / "a.png", noise), 20).std() < 10


def test_masks_keep_their_own_values(tmp_path):
    palette = Image.frombytes("P", MASK.shape[::-1], MASK.tobytes())
    palette.putpalette(range(100, 124))
    palette.save(tmp_path / "palette.png")
    grey = write(tmp_path / "grey.png", np.dstack([MASK] * 3 + [MASK + 9]))
    for mask in read_masks([tmp_path / "palette.png", grey, write(tmp_path / "plain.tif", MASK)]):
        assert_array_equal(mask, MASK)
    colours = write(tmp_path / "colours.png", np.dstack([MASK, MASK * 0, MASK * 0 + 1]))
    assert np.unique(read_masks(colours)[0]).tolist() == [0x000001, 0x020001, 0x070001]
    bits = (
        write(tmp_path / "bits.png", MASK > 0),
        write(tmp_path / "b.png", (MASK > 0) * np.uint8(255)),
    )
    assert_array_equal(*read_masks(bits))
    with pytest.raises(InputError, match="JPEG, which blurs"):
        read_masks(write(tmp_path / "a.jpg", MASK))


def test_a_segmenter_pairs_two_folders_by_name(tmp_path):
    masks = []
    for i, (image, _, colour) in enumerate(scenes(12)):
        masks.append((image.max(axis=-1) > 99) * np.uint8([2, 7][colour]))
        write(tmp_path / "photos" / f"{i + 10}.tif", image)
        write(tmp_path / "masks" / f"{i + 10}_mask.png", masks[-1])
    write(tmp_path / "photos" / "0.png", image)
    model = nn.Segmenter(width=6, epochs=15, batch_size=8, random_state=0)
    with pytest.warns(DataWarning, match=r"no mask: .*0\.png"):
        model.fit(tmp_path / "photos", tmp_path / "masks")
    assert model.classes_.tolist() == [0, 2, 7]
    assert min(dice(model.predict(tmp_path / "photos")[1:], masks, x) for x in (2, 7)) > 0.9
    write(tmp_path / "masks" / "lone.png", masks[0])
    with pytest.raises(InputError, match=r"lone\.png has no image"):
        model.score(tmp_path / "photos", tmp_path / "masks")


@pytest.mark.parametrize("suffix", ["nii.gz", "tif"])
def test_volumes_are_segmented_from_files(suffix, tmp_path):
    rng, masks = np.random.default_rng(0), []
    for i in range(4):
        masks.append(
            3 * (rng.random((4, 4, 4 + i)) < 0.3).astype(np.uint8).repeat(3, 0).repeat(2, 1)
        )
        scan = (masks[-1] + rng.normal(0, 0.3, masks[-1].shape)).astype(np.float32)
        for folder, volume in (("scans", scan), ("masks", masks[-1])):
            (path := tmp_path / folder / f"{i}.{suffix}").parent.mkdir(exist_ok=True)
            if suffix == "tif":
                first, *rest = map(Image.fromarray, volume)
                first.save(path, save_all=True, append_images=rest)
            else:
                nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), path)
    model = nn.Segmenter(width=8, epochs=40, random_state=0)
    model.fit(tmp_path / "scans", tmp_path / "masks")
    assert dice(model.predict(tmp_path / "scans"), masks, 3) > 0.9


def test_keypoints_are_found_in_each_file_s_own_pixels(tmp_path):
    content, truth = {"images": [], "annotations": []}, []
    for i, (image, box, _) in enumerate(scenes(40)):
        zoom = 1 + i % 3
        write(tmp_path / f"{i:02}.png", image.repeat(zoom, 0).repeat(zoom, 1))
        truth.append(zoom * (box[:2] + 4) - 0.5)
        hidden = [0, 0, 0] if i else [1, 1, 2]
        content["images"].append({"id": i, "file_name": f"{i:02}.png"})
        content["annotations"].append({"image_id": i, "keypoints": [*truth[-1], 2, *hidden]})
    write(tmp_path / "figures.json", content)
    assert np.isnan(read_keypoints(tmp_path)[1][1:, 1]).all()
    model = nn.PoseEstimator(image_size=24, width=6, epochs=25, batch_size=8, random_state=0)
    errors = model.fit(tmp_path).predict(tmp_path)[:, 0] - truth
    assert np.abs(errors).mean() < 1
    assert np.abs(errors.mean(axis=0)).max() < 0.5
    assert model.score(tmp_path) > 0.8
    content["annotations"].append(content["annotations"][0])
    with pytest.raises(InputError, match="marks 2 figures"):
        read_keypoints(tmp_path, write(tmp_path / "figures.json", content))


def test_a_captioner_learns_from_files_beside_the_images(tmp_path):
    for i, (image, _, colour) in enumerate(scenes(24)):
        write(tmp_path / f"{i:02}.png", image)
        write(tmp_path / f"{i:02}.txt", f"a {NAMES[colour]} square\n")
    model = nn.Captioner(image_size=12, hidden_size=16, epochs=25, batch_size=8, random_state=0)
    model.set_params(learning_rate=0.02)
    assert model.fit(tmp_path).predict(tmp_path)[:2] == ["a red square", "a green square"]
    write(tmp_path / "all.json", coco({"caption": "one "}, {"caption": "two"}, name="03.png"))
    with pytest.warns(DataWarning, match="no labels"):
        assert read_captions(tmp_path) == ([tmp_path / "03.png"] * 2, ["one", "two"])


def test_the_masks_may_lie_in_the_folder_of_the_images(tmp_path):
    for i in range(2):
        write(tmp_path / f"{i}.png", np.eye(16, dtype=np.uint8) * 99)
        write(tmp_path / "masks" / f"{i}.png", np.eye(16, dtype=np.uint8) * 7)
    model = nn.Segmenter(epochs=1).fit(tmp_path, tmp_path / "masks")
    assert model.classes_.tolist() == [0, 7]
    for i in range(2):
        (tmp_path / f"{i}.png").unlink()
    with pytest.raises(InputError, match="no images but those in"):
        model.score(tmp_path, tmp_path / "masks")


def test_palettes_that_disagree_are_noticed(tmp_path):
    def save(name, palette):
        image = Image.fromarray(np.eye(4, dtype=np.uint8))
        image.putpalette(palette)
        image.save(tmp_path / name)

    save("a.png", [0, 0, 0, 255, 0, 0, 1, 1, 1])
    save("b.png", [0, 0, 0, 255, 0, 0, 2, 2, 2])
    assert_array_equal(read_masks(tmp_path), [np.eye(4)] * 2)
    save("c.png", [255, 0, 0, 0, 0, 0])
    with pytest.warns(DataWarning, match="c.png give the index 0 different colours"):
        read_masks(tmp_path)


def test_a_mask_saved_with_its_scans_header_keeps_whole_classes(tmp_path):
    classes = np.arange(60.0).reshape(3, 4, 5) % 3
    header = nibabel.Nifti1Image(classes.astype(np.int16), np.eye(4)).header
    for name, values in ("whole.nii", classes), ("blurred.nii", classes / 2):
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4), header), tmp_path / name)
    assert_array_equal(read_masks(tmp_path / "whole.nii")[0], classes)
    assert_allclose(read_masks(tmp_path / "blurred.nii")[0], classes / 2, atol=1e-3)


def test_a_model_of_volumes_warns_of_a_flat_image(tmp_path):
    volumes = np.random.default_rng(0).integers(255, size=(4, 6, 8, 8), dtype=np.uint8)
    model = nn.ImageClassifier(epochs=1).fit(volumes, [0, 1, 0, 1])
    with pytest.warns(DataWarning, match="one slice"):
        model.predict(write(tmp_path / "flat.png", volumes[0, 0]))


def test_misplaced_labels_and_missing_paths_are_explained(tmp_path):
    path = write(tmp_path / "a.png", np.eye(8, dtype=np.uint8))
    with pytest.raises(InputError, match="second argument"):
        read_boxes(tmp_path)
    with pytest.raises(InputTypeError, match="none missing"):
        nn.ImageClassifier().fit([path, None], [0, 1])


def test_a_mask_without_colour_is_scored_in_the_colours_that_were_learned(tmp_path):
    plain = np.zeros((16, 16, 3), np.uint8)
    plain[:8] = 255
    coloured = plain.copy()
    coloured[-1, -1] = 255, 0, 0
    files = [tmp_path / "plain.png", tmp_path / "coloured.png"]
    for pixels, path in zip((plain, coloured), files, strict=True):
        Image.fromarray(pixels).save(path)
    model = nn.Segmenter(epochs=8, random_state=0).fit(files, files)
    expected = model.score(files[:1], read_masks(files)[:1])
    assert model.score(files[:1], files[:1]) == expected > 0.3


def test_a_nifti_mask_is_turned_to_its_scan_only_if_they_cover_one_grid(tmp_path):
    classes = np.random.default_rng(0).integers(2, size=(5, 6, 7)).astype(np.int16)
    affine = np.array([[-2, 0, 0, 9], [0, -1, 0, 4], [0, 0, 3, -7], [0, 0, 0, 1.0]])
    scan = nibabel.Nifti1Image(classes, affine)
    nibabel.save(scan, tmp_path / "scan.nii")
    nibabel.save(scan.as_reoriented([[1, -1], [2, 1], [0, -1]]), tmp_path / "turned.nii")
    nibabel.save(nibabel.Nifti1Image(classes, np.eye(4)), tmp_path / "no_affine.nii")
    for name in ("turned.nii", "no_affine.nii"):
        _, (mask,) = check_pairs([tmp_path / "scan.nii"], [tmp_path / name])
        assert_array_equal(mask, classes)
