import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

torch = pytest.importorskip("torch")

from occamkit import errors  # noqa: E402
from occamkit.nn import ImageClassifier  # noqa: E402
from occamkit.nn._base import BaseNetwork  # noqa: E402
from occamkit.nn._devices import choose_device  # noqa: E402
from occamkit.nn._loop import rate_factor  # noqa: E402
from occamkit.nn._rows import fingerprint, hold_out, number_copies, shuffled_batches  # noqa: E402

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)).astype(np.float32)
Y = (X @ [1, -2, 0.5] + RNG.normal(0, 0.3, 60)).astype(np.float32)


class Line(BaseNetwork):
    def __init__(
        self,
        dropout=0.0,
        *,
        epochs=6,
        batch_size=16,
        learning_rate=0.1,
        weight_decay=0.0,
        validation_fraction=0.2,
        patience=None,
        device="cpu",
        verbose=False,
        random_state=0,
    ):
        self.dropout = dropout
        self._keep_training_arguments(locals())

    def fit(self, X, y, checkpoint=None, **options):
        with self._fitting():
            self.held_out_ = self._train([X, y], checkpoint, **options)
        return self

    def _build(self):
        return torch.nn.Sequential(torch.nn.Dropout(self.dropout), torch.nn.Linear(3, 1))

    def _loss(self, module, X, y):
        return (module(X)[:, 0] - y).square().mean()

    def predict(self, X):
        return torch.cat(self._in_batches(lambda module, X: module(X)[:, 0], X)).numpy()


class RaggedLine(Line):
    def _loss(self, module, X, y):
        y = torch.cat(y)
        return super()._loss(module, torch.cat(X), y), len(y)


def test_training_reaches_least_squares():
    model = Line(epochs=150, batch_size=60, validation_fraction=0).fit(X, Y)
    design = np.column_stack([X, np.ones(60)])
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, Y)[0], atol=0.01)
    assert (model.best_epoch_, model.validation_loss_curve_) == (150, [])


def test_steps_equal_a_plain_loop_with_clipping_and_decay():
    settings = {"epochs": 5, "batch_size": 60, "validation_fraction": 0}
    model = Line(weight_decay=0.3, **settings).fit(X, Y)
    plain = Line(learning_rate=1e-30, **settings).fit(X, Y).module_[1]
    groups = [{"params": [plain.weight]}, {"params": [plain.bias], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.3)
    for rate in 0.1 * np.cos(np.pi * np.arange(5) / 10) ** 2:
        optimizer.zero_grad()
        (plain(torch.tensor(X))[:, 0] - torch.tensor(Y)).square().mean().backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0) > 1
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
    assert_allclose(model.weights_["1.weight"], plain.weight.detach().numpy(), atol=1e-6)
    assert_allclose(model.weights_["1.bias"], plain.bias.detach().numpy(), atol=1e-6)


def test_the_rate_rises_and_then_falls_almost_to_zero():
    rates = np.array([rate_factor(step, 200) for step in range(200)])
    assert_allclose(rates[:10], np.arange(1, 11) / 10)
    assert (np.diff(rates[9:]) < 0).all()
    assert 0 < rates[-1] < 1e-3


def test_early_stopping_restores_the_best_weights():
    # Half the signal is absent from the held-out rows, so their loss falls and then rises.
    y = np.where(np.arange(60) < 20, Y / 2, Y)
    model = Line(epochs=100, patience=3).fit(X, y, held_out=np.arange(20))
    curve = model.validation_loss_curve_
    assert 1 < model.best_epoch_ == np.argmin(curve) + 1 == len(curve) - 3
    assert_allclose(np.mean((model.predict(X[:20]) - y[:20]) ** 2), min(curve), rtol=1e-5)


def test_ragged_rows_count_by_their_terms():
    cuts = [1, 3, 4, 20, 22, 30, 50, 51]
    parts, targets = np.split(X, cuts), np.split(Y, cuts)
    lengths = np.array([len(part) for part in parts])
    model = RaggedLine(batch_size=2).fit(parts, targets, lengths=lengths, held_out=np.arange(5))
    error = np.mean((model.predict(X[:22]) - Y[:22]) ** 2)
    assert_allclose(min(model.validation_loss_curve_), error, rtol=1e-5)


def test_the_seed_decides_and_the_global_generator_is_untouched():
    state = torch.get_rng_state()
    first = Line(0.3).fit(X, Y).predict(X)
    assert torch.equal(torch.get_rng_state(), state)
    torch.rand(1)
    with torch.no_grad():
        assert_array_equal(Line(0.3).fit(X, Y).predict(X), first)
    assert not np.allclose(Line(0.3, random_state=1).fit(X, Y).predict(X), first)


def test_progress_is_printed_only_on_request(capsys):
    Line().fit(X, Y)
    assert capsys.readouterr() == ("", "")
    Line(verbose=True).fit(X, Y)
    out, err = capsys.readouterr()
    assert not out
    assert err.splitlines()[-1].startswith("epoch 6/6: loss ")


def test_an_unseeded_run_resumes_with_its_own_seed(tmp_path):
    first, second = (Line(0.3, random_state=None).fit(X, Y, tmp_path / "run") for _ in range(2))
    assert_equal(vars(first), vars(second))


@pytest.mark.parametrize(
    ("settings", "y", "cause"),
    [({"epochs": 7}, Y, "epochs"), ({"random_state": 1}, Y, "random_state"), ({}, -Y, "data")],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, settings, y, cause):
    path = tmp_path / "run"
    Line().fit(X, Y, path)
    before = path.read_bytes()
    with pytest.raises(errors.InputError, match=f"differs in: {cause}\\."):
        Line(**settings).fit(X, y, path)
    assert path.read_bytes() == before


def test_a_foreign_or_unwritable_checkpoint_is_refused(tmp_path):
    (tmp_path / "notes").write_text("precious")
    with pytest.raises(errors.InputError, match="not a usable checkpoint"):
        Line().fit(X, Y, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "precious"
    with pytest.raises(errors.OutputError, match="does not exist"):
        Line().fit(X, Y, tmp_path / "absent" / "run")


def test_a_loss_that_is_not_finite_is_an_error_and_keeps_the_earlier_fit():
    model = Line()
    with pytest.raises(errors.NumericalError, match=r"epoch 1\. Lower learning_rate"):
        model.fit(X * 1e30, Y)
    with pytest.raises(errors.NotFittedError):
        model.predict(X)
    before = model.fit(X, Y).predict(X)
    with pytest.raises(errors.NumericalError):
        model.fit(X * 1e30, Y)
    assert_array_equal(model.predict(X), before)
    assert not np.allclose(model.fit(X, -Y).predict(X), before)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("epochs", 0),
        ("batch_size", 1.5),
        ("learning_rate", 0),
        ("validation_fraction", 1),
        ("patience", -1),
        ("device", "gpu"),
        ("device", "cuda:99"),
        ("device", 0),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(errors.InputError, match=name):
        Line(**{name: value}).fit(X, Y)


def test_a_model_from_an_absent_device_predicts_on_the_cpu():
    model = Line().fit(X, Y)
    expected = model.predict(X)
    with pytest.warns(errors.OccamWarning, match="CPU is used"):
        assert_array_equal(model.set_params(device="cuda:99").predict(X), expected)


def test_predictions_keep_all_of_float32_on_cuda_and_restore_the_setting():
    model, layers = Line().fit(X, Y), (torch.backends.cudnn.conv, torch.backends.cudnn.rnn)
    inside = model._in_batches(lambda *_: [layer.fp32_precision for layer in layers], X[:1])
    assert inside == [["ieee", "ieee"]]
    assert [layer.fp32_precision for layer in layers] == ["tf32", "tf32"]


def test_the_split_is_stratified_and_leaves_every_class_to_train_on():
    strata = np.repeat([0, 1, 2], [70, 29, 1])
    rng = np.random.default_rng(0)
    assert np.bincount(strata[hold_out(strata, 0.1, rng)], minlength=3).tolist() == [7, 3, 0]
    assert np.bincount(strata[hold_out(strata, 0.99, rng)], minlength=3).tolist() == [69, 28, 0]


def test_copies_stay_together_but_what_recurs_by_chance_does_not():
    rng, own = np.random.default_rng(0), np.arange(120)
    images, copied = rng.integers(256, size=(40, 4, 4), dtype=np.uint8), own % 40
    assert_array_equal(number_copies(images[copied], copied % 2), copied)
    assert_array_equal(number_copies(list(rng.integers(4, size=(40, 30))[copied])), copied)
    assert_array_equal(number_copies(images[copied], rng.integers(2, size=120)), own)
    assert_array_equal(number_copies(images[own % 5]), own)
    assert_array_equal(number_copies(list(rng.integers(4, size=(120, 3)))), own)
    counts = np.bincount(copied[hold_out(copied % 2, 0.1, rng, copied)])
    assert counts[counts > 0].tolist() == [3] * 4


@pytest.mark.filterwarnings("ignore:The network is no better")
@pytest.mark.parametrize("fraction", [0.1, 0.5])
def test_memorised_copies_do_not_pass_for_skill(fraction):
    images, copied = np.random.default_rng(0).random((100, 6, 6)), np.arange(200) % 40
    options = {"augment": False, "epochs": 5, "learning_rate": 0.01, "random_state": 0}
    model = ImageClassifier(width=0.25, validation_fraction=fraction, **options)
    model.fit(images[copied], copied % 2)
    assert model.predict_proba(images[40:]).max(axis=1).mean() < 0.65


def test_copies_of_one_image_a_class_leave_nothing_to_calibrate_on():
    images, copied = np.random.default_rng(0).random((20, 6, 6)), np.arange(60) % 20
    assert ImageClassifier(width=0.25, epochs=1).fit(images[copied], copied).temperature_ == 1


def test_batches_cover_each_row_once_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 100, 1001)
    batches = shuffled_batches(np.arange(1001), 10, lengths, rng)
    assert_array_equal(np.sort(np.concatenate(batches)), np.arange(1001))
    assert {len(batch) for batch in batches} == {9, 10}
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.15 * lengths.sum()


def test_fingerprints_tell_shapes_and_nesting_apart():
    values = [X, X.reshape(3, 60), [[1], [2, 3]], [[1, 2], [3]], [1, 23], [12, 3], "1", 1]
    assert len({fingerprint(value) for value in values}) == len(values)
    assert fingerprint(np.asfortranarray(X)) == fingerprint(torch.tensor(X))


LOOPBACK = {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
# torchrun would listen on every interface, but shares a server that its process already has.
# It forks the workers, so that the libraries are imported once and not three times.
TORCHRUN_ON_LOOPBACK = """
import socket, sys
import occamkit.nn, pytest, torch._dynamo
from torch.distributed import TCPStore, run
listener = socket.create_server(("127.0.0.1", 0))
port, handle = listener.getsockname()[1], listener.detach()
store = TCPStore("127.0.0.1", port, None, True, multi_tenant=True, master_listen_fd=handle)
places = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
run.main(["--nproc-per-node=2", "--start-method=fork", "--run-path", *places, *sys.argv[1:]])
"""


def parallel_jobs(rank):
    from occamkit.nn import ImageClassifier

    os.chdir(str(rank))
    with pytest.raises(errors.InputError, match="different data or settings"):
        Line().fit(X, Y + rank)
    images = np.random.default_rng(0).normal(np.arange(30)[:, None, None] % 2, 1, (30, 8, 8))
    unseeded = ImageClassifier(epochs=3, batch_size=8, device="cpu")
    np.savez("images.npz", **unseeded.fit(images, np.arange(30) % 2).weights_)
    np.savez("uneven.npz", **Line(batch_size=7, verbose=True).fit(X, Y, "run").weights_)
    np.savez("idle.npz", **Line(batch_size=1, epochs=1).fit(X, Y).weights_)
    for process in (psutil.Process(), psutil.Process().parent()):
        assert {link.laddr.ip for link in process.net_connections()} <= LOOPBACK


def test_two_processes_under_torchrun_train_as_one(tmp_path):
    for rank in "01":
        (tmp_path / rank).mkdir()
    loopback = next(name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    result = subprocess.run(
        [sys.executable, "-c", TORCHRUN_ON_LOOPBACK, str(Path(__file__).resolve())],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("epoch 6/6") == 1
    assert [path.parent.name for path in tmp_path.glob("*/run")] == ["0"]
    for name in ("images", "uneven", "idle"):
        assert_equal(*(dict(np.load(tmp_path / rank / f"{name}.npz")) for rank in "01"))
    for name, alone in {"uneven": Line(batch_size=7), "idle": Line(batch_size=1, epochs=1)}.items():
        together = np.load(tmp_path / "1" / f"{name}.npz")["1.weight"]
        assert_allclose(together, alone.fit(X, Y).weights_["1.weight"], atol=1e-5)


if __name__ == "__main__":
    parallel_jobs(int(os.environ["RANK"]))


@pytest.mark.parametrize("has_cuda", [False, True])
def test_auto_is_cuda_or_the_cpu_and_never_mps(has_cuda, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    for backend in (torch.cuda, torch.mps):
        monkeypatch.setattr(backend, "device_count", lambda: 1)
    assert choose_device("auto").type == ("cuda" if has_cuda else "cpu")
    assert choose_device("mps").type == "mps"
