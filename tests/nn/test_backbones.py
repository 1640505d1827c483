import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")

import huggingface_hub  # noqa: E402
from transformers import AutoModel  # noqa: E402

import occamkit as ok  # noqa: E402
from occamkit import nn  # noqa: E402
from occamkit.errors import InputError  # noqa: E402
from occamkit.nn._pixels import ImageScaling  # noqa: E402
from occamkit.nn.pretrained._backbone import CONVOLUTIONAL, TRANSFORMERS, Backbone  # noqa: E402
from occamkit.nn.pretrained._embedding import embed  # noqa: E402
from occamkit.nn.pretrained._module import Pretrained  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The network is no better")
CPU = torch.device("cpu")
RNG = np.random.default_rng(0)
# A red or a green square on a noisy ground.
CORNERS, COLOURS = RNG.integers(1, 9, (24, 2)), np.arange(24) % 2
BOXES, MASKS = np.hstack([CORNERS, CORNERS + 7]), np.zeros((24, 16, 16), int)
IMAGES = RNG.integers(60, size=(24, 16, 16, 3), dtype=np.uint8)
for image, mask, (left, top, right, bottom), colour in zip(
    IMAGES, MASKS, BOXES, COLOURS, strict=True
):
    image[top:bottom, left:right, colour], mask[top:bottom, left:right] = 250, 1
BRIEF = {"epochs": 2, "batch_size": 12, "random_state": 0}
KINDS = {
    "ImageClassifier": ({"validation_fraction": 0}, COLOURS, "m.predict_proba(X)"),
    "ImageRegressor": ({}, 1.0 * CORNERS, "m.predict_dist(X)[1].interval(0.9)"),
    "Detector": (
        {"width": 2, "learning_rate": 0.1},
        BOXES[:, None],
        "np.vstack([one.boxes for one in m.predict(X, 0)])",
    ),
    "Segmenter": ({"width": 2}, MASKS, "m.predict_proba(X)"),
    "PoseEstimator": ({"width": 2}, CORNERS[:, None], "m.predict(X)"),
    "Captioner": ({"hidden_size": 8}, ["ab", "b"] * 12, "m.log_probability(X, ['ab', 'b'])"),
}


def fitted(kind, backbone, **settings):
    own, targets, _ = KINDS[kind]
    return getattr(nn, kind)(backbone=backbone, **BRIEF | own | settings).fit(IMAGES, targets)


@pytest.mark.parametrize("family", TRANSFORMERS + CONVOLUTIONAL)
def test_features_are_those_of_the_library_on_its_own_scale(family, make_backbone):
    folder, images = make_backbone(family), RNG.integers(256, size=(3, 32, 64, 3), dtype=np.uint8)
    pixels = torch.tensor((images / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.3, 0.4]).float().movedim(-1, 1)
    options = {"interpolate_pos_encoding": True} if family == "vit" else {}
    with torch.no_grad():
        last = AutoModel.from_pretrained(folder)(pixels, **options).last_hidden_state
    module = Pretrained(Backbone.load(folder), ImageScaling.from_images(images), zoom=1)
    if family in TRANSFORMERS:
        expected = torch.cat([last[:, 0], last[:, -32:].mean(1)], 1)
        last = last[:, -32:].reshape(3, 4, 8, -1).movedim(-1, 1)
    else:
        expected = last.mean((2, 3))
    assert_allclose(embed(module, images, CPU), expected, atol=1e-4)
    maps = module(module.scaling(torch.tensor(images)))
    assert_allclose(maps[-1], last, atol=1e-4)
    shapes = [(3, n, 32 // s, 64 // s) for n, s in zip(module.widths, module.strides, strict=True)]
    assert [one.shape for one in maps] == shapes


def test_other_channels_and_slices_are_seen_one_by_one(tiny_backbone):
    def vectors(images):
        module = Pretrained(Backbone.load(tiny_backbone), ImageScaling.from_images(images), zoom=2)
        return embed(module, images, CPU)

    grey = [vectors(IMAGES[..., [c]].repeat(3, axis=-1)) for c in (0, 1)]
    assert_allclose(vectors(IMAGES[..., :1]), grey[0], atol=1e-4)
    two = np.stack(grey, axis=1).reshape(24, 2, 2, 16).swapaxes(1, 2).reshape(24, -1)
    assert_allclose(vectors(IMAGES[..., :2]), two, atol=1e-4)
    slices = vectors(IMAGES).reshape(6, 4, -1).mean(axis=1)
    assert_allclose(vectors(IMAGES.reshape(6, 4, 16, 16, 3)), slices, atol=1e-4)


def run_elsewhere(program, folder):
    """Run in a process that has nothing of occamkit. A fork spares it importing transformers."""
    # OpenMP's threads do not survive a fork.
    if sys.platform != "linux" or torch.get_num_threads() > 1:
        subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
        return

    def afresh():
        os.chdir(folder)
        for name in [name for name in sys.modules if name.partition(".")[0] == "occamkit"]:
            del sys.modules[name]
        exec(program, {})

    process = multiprocessing.get_context("fork").Process(target=afresh, daemon=True)
    process.start()
    process.join(300)
    assert process.exitcode == 0


def test_every_kind_predicts_the_same_in_another_process(make_backbone, tmp_path):
    folders = [shutil.copytree(make_backbone(x), tmp_path / x) for x in ("dinov2", "resnet")]
    expected, questions = {}, {}
    for i, kind in enumerate(KINDS):
        for tuned in (False, True):
            model = fitted(kind, folders[(i + tuned) % 2], fine_tune=tuned)
            name = f"{kind}-{tuned}"
            questions[name] = KINDS[kind][2]
            expected[name] = eval(questions[name], {"m": model, "X": IMAGES[:2], "np": np})
            ok.save(model, tmp_path / f"{name}.occam")
    series = [np.sin(np.arange(90) / 3)] * 2
    others = {
        "forecast": nn.SequenceRegressor(horizon=2, context=5, hidden_size=4, **BRIEF).fit(series),
        "words": nn.LanguageModel(unit="word", hidden_size=4, **BRIEF).fit("to be or not " * 9),
    }
    questions["forecast"] = "m.predict_dist([X[0, 0, :, 0] / 60])[1].interval(0.9)"
    questions["words"] = "m.log_probabilities('not to be done')"
    for name, model in others.items():
        expected[name] = eval(questions[name], {"m": model, "X": IMAGES[:2], "np": np})
        ok.save(model, tmp_path / f"{name}.occam")
    for folder in folders:
        shutil.rmtree(folder)
    np.save(tmp_path / "X.npy", IMAGES[:2])
    program = f"""
import numpy as np, occamkit as ok, torch
torch.set_num_threads({torch.get_num_threads()})
X, questions = np.load("X.npy"), {questions!r}
said = {{k: eval(q, globals() | {{"m": ok.load(k + ".occam")}}) for k, q in questions.items()}}
np.savez("said", **said)
"""
    run_elsewhere(program, tmp_path)
    for name, said in np.load(tmp_path / "said.npz").items():
        assert said.size
        assert_array_equal(said, expected.pop(name), err_msg=name)
    assert not expected


@pytest.mark.parametrize("kind", ["ImageClassifier", "Segmenter"])
@pytest.mark.parametrize("fine_tune", [False, True])
def test_only_fine_tuning_moves_weights_and_nothing_moves_statistics(
    kind, fine_tune, make_backbone
):
    before = Backbone.load(make_backbone("resnet")).weights
    model = fitted(kind, make_backbone("resnet"), fine_tune=fine_tune, learning_rate=0.01)
    after = model.backbone_.weights
    moves = {name: np.abs(after[name] - before[name]).max() for name in before}
    assert not any(move for name, move in moves.items() if "running" in name or "tracked" in name)
    # Adam moves a weight by about the rate a step, and a backbone must go far slower.
    assert 0 < max(moves.values()) < 0.002 if fine_tune else not any(moves.values())
    assert sum(array.size for array in model.weights_.values()) < 2000


def test_a_frozen_backbone_looks_at_each_training_image_once(tiny_backbone, monkeypatch):
    seen, stages = [], Pretrained._stages
    monkeypatch.setattr(
        Pretrained, "_stages", lambda self, x, size: seen.append(len(x)) or stages(self, x, size)
    )
    fitted("Segmenter", tiny_backbone, epochs=4, validation_fraction=0)
    assert sum(seen) == 24
    seen.clear()
    model = fitted("ImageClassifier", tiny_backbone, epochs=30, flip=True, validation_fraction=0.1)
    assert sum(seen) == 4 * 24
    assert pickle.loads(pickle.dumps(model)).score(IMAGES, COLOURS) == 1


def test_a_checkpoint_of_fine_tuning_resumes(tiny_backbone, tmp_path):
    model = nn.ImageClassifier(
        backbone=tiny_backbone, fine_tune=True, validation_fraction=0, **BRIEF
    )
    first = model.fit(IMAGES, COLOURS, checkpoint=tmp_path / "run").predict_proba(IMAGES)
    again = model.fit(IMAGES, COLOURS, checkpoint=tmp_path / "run").predict_proba(IMAGES)
    assert_array_equal(again, first)


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_code_that_a_configuration_names_is_never_run(tiny_backbone, tmp_path):
    folder = shutil.copytree(tiny_backbone, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    named = {"auto_map": {"AutoModel": "own.Model", "AutoConfig": "own.Config"}}
    named |= dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "no-such-kind")
    edit_config(folder, **named)
    backbone = Backbone.load(folder)
    assert not named.keys() & json.loads(backbone.settings).keys()
    # A model file's settings are not trusted either.
    edited = Backbone(**vars(backbone) | {"settings": (folder / "config.json").read_text()})
    assert edited.build().config._attn_implementation == "sdpa"
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="model_type 'timm_wrapper'"):
        Backbone(**vars(backbone) | {"family": "timm_wrapper"}).build()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "can run code"),
        (lambda f: (f / "model.safetensors").write_bytes(b"x" * 99), "is damaged"),
        (lambda f: (f / "config.json").unlink(), "folder holds config.json"),
        (lambda f: edit_config(f, model_type="bert"), "model_type 'bert'"),
        (lambda f: edit_config(f, num_hidden_layers=2), "do not fit its config.json"),
        (lambda f: edit_config(f, hidden_size=8), "do not fit its config.json"),
        (shutil.rmtree, "neither a folder nor a name"),
    ],
)
def test_a_bad_folder_is_refused(spoil, message, tiny_backbone, tmp_path):
    spoil(folder := shutil.copytree(tiny_backbone, tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        fitted("ImageClassifier", folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": None, "fine_tune": True}, "fine_tune needs a backbone"),
        ({"architecture": "densenet"}, "takes the place of the architecture"),
        ({"recolor": 0.2}, "recolor needs fine_tune"),
        ({"backbone": torch.nn.Flatten()}, "a name on Hugging Face or a folder"),
    ],
)
def test_arguments_that_conflict_are_refused(settings, message, tiny_backbone):
    with pytest.raises(InputError, match=message):
        fitted("ImageClassifier", **{"backbone": tiny_backbone} | settings)


def test_a_download_is_announced_and_its_failure_is_one_line(tiny_backbone, monkeypatch, capsys):
    asked = []
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda name, allow_patterns: asked.extend(allow_patterns) or tiny_backbone,
    )
    assert Backbone.load("someone/model").name == "someone/model"
    assert (
        capsys.readouterr().err
        == "Downloading someone/model from Hugging Face. It is cached for later runs.\n"
    )
    assert asked == ["config.json", "preprocessor_config.json", "model.safetensors"]

    def fail(*_, **__):
        raise ConnectionError("a long\nstory")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    with pytest.raises(InputError, match=r"^Cannot download someone/model .* backbone=.*\.$"):
        Backbone.load("someone/model")


def test_the_real_backbone_tells_digits_from_three_examples_each():
    from sklearn.datasets import load_digits

    try:
        Backbone.load("facebook/dinov2-small")
    except InputError as error:
        if "Cannot download" not in str(error):
            raise
        pytest.skip("Hugging Face cannot be reached")
    digits = load_digits(n_class=2)
    images = (15 * digits.images[:26]).astype(np.uint8).repeat(7, axis=1).repeat(7, axis=2)
    model = nn.ImageClassifier(backbone="facebook/dinov2-small", image_size=56, random_state=0)
    assert model.fit(images[:6], digits.target[:6]).score(images[6:], digits.target[6:26]) >= 0.9
