import dataclasses
import json
import subprocess
import sys
import time
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression as TheirLogisticRegression

from occamkit import distributions, kernels
from occamkit.errors import InputError, ModelFileError
from occamkit.gp import GPRegressor
from occamkit.linear import BayesianLinearRegression
from occamkit.modelfile import load, save
from occamkit.modelfile._tags import TAGS, class_of, tag_of
from occamkit.tables import Column, ReadOptions

X = np.random.default_rng(0).normal(size=(30, 2))
Y = np.sin(X[:, 0]) + X[:, 1] + 0.1 * np.cos(np.arange(30))


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    """Return a value as it comes back from a file, in which it was an estimator's attribute."""
    path = tmp_path_factory.mktemp("values") / "model.occam"

    def round_trip(value):
        model = GPRegressor()
        model.value_ = value
        save(model, path)
        return load(path).value_

    return round_trip


def test_another_process_predicts_the_same_and_imports_only_what_the_file_names(tmp_path):
    model = GPRegressor(kernels.RBF([1.0, 2.0]) * kernels.Periodic() + kernels.Linear()).fit(X, Y)
    save(model, tmp_path / "model.occam")
    script = f"""
import json, sys
from occamkit import load
before = list(sys.modules)
said = load("model.occam").predict({(X + 0.1).tolist()}, return_std=True)
print(json.dumps([before, list(sys.modules), [part.tolist() for part in said]]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    before, after, said = json.loads(printed)
    assert_array_equal(said, model.predict(X + 0.1, return_std=True))
    homes = {".".join(place.partition(":")[0].split(".")[:2]) for place in TAGS.values()}
    homes = homes - {"occamkit.modelfile"} | {"occamkit.modelfile._retired"}
    assert not {"sklearn", "scipy", *homes} & set(before)
    shared = {f"occamkit.{name}" for name in ("inference", "distributions", "basis", "calibration")}
    assert (homes - shared - {"sklearn.pipeline"}) & set(after) == {
        "occamkit.gp",
        "occamkit.kernels",
    }
    assert not {"numba", "torch", "matplotlib", "polars"} & set(after)


def test_the_file_holds_no_time_and_no_import_path(tmp_path, monkeypatch):
    model = BayesianLinearRegression().fit(X, Y)
    save(model, first := tmp_path / "first")
    monkeypatch.setattr(time, "time", lambda: 2e9)
    save(model, second := tmp_path / "second")
    assert first.read_bytes() == second.read_bytes()
    assert b"occamkit." not in first.read_bytes()


def test_a_loaded_model_knows_its_columns_and_learns_on(again):
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = BayesianLinearRegression().fit(frame[:20], Y[:20])
    loaded = again(model)
    with pytest.raises(InputError, match="feature names"):
        loaded.predict(frame[["b", "a"]])
    for each in (model, loaded):
        each.partial_fit(frame[20:], Y[20:])
    assert_array_equal(loaded.coef_, model.coef_)


def test_distributions_and_columns(again):
    d = distributions
    warped = [
        d.Transformed(d.StudentT([1, 2], 0.3, 4), warp, (0, np.inf))
        for warp in (d.LogWarp(1), d.SqrtWarp(), d.IdentityWarp())
    ]
    for dist in (
        d.Mixture([d.Normal([0, 1], 1), *warped], [0.1, 0.2, 0.3, 0.4]),
        d.Categorical([[0.3, 0.7]], ["a", "b"]),
        d.MultivariateNormal([0, 1], np.ones((2, 2))),
    ):
        assert_array_equal(again(dist).sample(20, 0), dist.sample(20, 0))
    schema = [Column("Zürich", "category", ("a", "b")), ReadOptions(separator="tab")]
    assert again(schema) == schema


@pytest.mark.parametrize("tag", TAGS)
def test_each_tag_names_one_class_that_the_codec_can_store(tag):
    if TAGS[tag].startswith("occamkit.nn"):
        pytest.importorskip("torch")
    cls = class_of(tag)
    assert tag_of(cls) == tag
    assert dataclasses.is_dataclass(cls) or hasattr(cls, "get_params")


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text('a"\n\0ü') | st.dates()
KEYS = ATOMS.filter(lambda key: key == key)
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(value=VALUES)
def test_plain_values_keep_their_types(again, value):
    assert repr(again(value)) == repr(value)


def test_awkward_values(again):
    values = [
        {"type": "array", (1, None): -0.0, np.int64(2): 2**80, "\udc80": -np.inf},
        [np.float32(0.1), np.float64("nan"), np.bool_(True), np.uint8(3), np.str_("a")],
        [np.datetime64("2020-01-02", "ns"), np.complex128(1j)],
        [date(2020, 1, 2), datetime(2020, 1, 2, 3, tzinfo=UTC)],
        np.array([["a", None], [True, 1]], dtype=object),
    ]
    assert repr(again(values)) == repr(values)


@pytest.mark.parametrize(
    "array",
    [
        X,
        np.asfortranarray(X, dtype=np.float32),
        np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0),
        np.asfortranarray(X)[:10],
        X[::-2],
        np.array(2.5),
        np.empty((0, 3)),
        np.array(["a", "Zürich"]),
        np.array(["2020-01-02", "NaT"], dtype="M8[D]"),
    ],
)
def test_arrays_keep_dtype_and_memory_order_and_are_stored_once(again, array):
    first, second = again([array, array])
    assert first is second
    assert_array_equal(first, array, strict=True)
    assert not array.size or first.strides == array.copy(order="K").strides
    assert first.flags.writeable


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
def test_random_generators_resume(again, kind, bits):
    generator = kind(getattr(np.random, bits)(7))
    generator.normal(size=3)
    loaded = again(GPRegressor(random_state=generator)).random_state
    assert_array_equal(loaded.normal(size=5), generator.normal(size=5))


class OwnKernel(kernels.RBF):
    pass


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GPRegressor(kernels.RBF() + OwnKernel()), r"GPRegressor\.kernel\.\w+: .*OwnKernel"),
        (GPRegressor({"k": [circular]}), r"kernel\['k'\]\[0\]: it is the function circular"),
        (GPRegressor(np.array([{}])), "array that holds a dict"),
        (GPRegressor(np.zeros(1, dtype="f8,f8")), "an array of"),
        (GPRegressor(circular()), "contains itself"),
        (TheirLogisticRegression(), "sklearn"),
        ([1, 2], "a list"),
    ],
)
def test_a_foreign_part_is_refused_by_name_before_anything_is_written(tmp_path, model, message):
    path = tmp_path / "model.occam"
    path.write_text("precious")
    with pytest.raises(ModelFileError, match=message):
        save(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
