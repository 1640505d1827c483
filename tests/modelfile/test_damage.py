"""A damaged file is refused in one line or loads as it was saved, in bounded memory and work."""

import io
import itertools
import json
import pickle
import struct
import sys
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy
from numpy.testing import assert_array_equal

from occamkit.errors import ModelFileError
from occamkit.gp import GPRegressor
from occamkit.modelfile import FORMAT_VERSION, load, save
from occamkit.modelfile._tags import TAGS, class_of
from occamkit.modelfile._values import constructor_computes

X = np.linspace(0, 3, 8)[:, None]
KEPT = Path(__file__).parent / "kept"
SPECIMENS = [
    "v1/svr-sparse",
    "v1/mixture-value",
    "v1/pipeline-numbers",
    "v2/policy-log",
    "v2/equation-table",
    "policies-v2/lspi-bumps",
    "networks-v2/mlp-relu",
]
WITHOUT_TORCH = [tag for tag, place in TAGS.items() if not place.startswith("occamkit.nn")]
# Imported now, since importing is no part of the bounded work.
CLASSES = {tag: class_of(tag) for tag in WITHOUT_TORCH}
ODD_VALUES = [
    *(None, True, 0, -1, 10**9, 10**30, 0.5, 1e308, float("nan"), "", "a\n\x1b" * 500),
    *([], [[]], [10**9, 10**9], {}, {"type": "array"}, {"type": "array", "index": 0}),
]


@contextmanager
def bounded(file_size):
    """Fail if memory, or the number of calls and returns, is out of proportion to the file."""
    # Counting allocates nothing, since tracemalloc makes each allocation slow.
    allowed = itertools.repeat(True, 20_000 + 10 * file_size)

    def count(frame, event, argument):
        if not next(allowed, False):
            pytest.fail("loading does not end")

    tracemalloc.start()
    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20e6 + 100 * file_size


class Saved:
    """A good model file, and ways to load altered copies of it."""

    def __init__(self, model, path):
        save(model, path)
        self.model, self.path, self.content = model, path, path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}

    def __repr__(self):
        return type(self.model).__name__

    def document(self, checksums=True):
        """Return the parsed JSON. Without checksums it is as early releases wrote it."""
        document = json.loads(self.members["model.json"])
        for part in () if checksums else (document, *document["arrays"]):
            part.pop("checksum", None)
        return document

    def load_bytes(self, content):
        """Return the model, or the text of the error once it is known to be one short line."""
        self.path.write_bytes(content)
        with bounded(len(content)):
            try:
                return load(self.path)
            except ModelFileError as error:
                message = str(error)
        assert message.isprintable()
        assert len(message.replace(str(self.path), "")) < 350
        return message

    def load_members(self, replaced, method=zipfile.ZIP_STORED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in (self.members | replaced).items():
                if content is not None:
                    archive.writestr(name, content)
        return self.load_bytes(buffer.getvalue())

    def load_document(self, document):
        return self.load_members({"model.json": json.dumps(document)})

    def assert_refused_or_intact(self, result):
        """A model that saves as the same bytes has the same state, and so the same answers."""
        if not isinstance(result, str):
            save(result, self.path)
            assert self.path.read_bytes() == self.content


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = GPRegressor(random_state=np.random.RandomState(0)).fit(X, np.sin(X[:, 0]))
    model.labels_ = np.array(["a", None], dtype=object)
    return Saved(model, tmp_path_factory.mktemp("damage") / "model.occam")


@pytest.fixture(scope="module")
def any_saved(saved):
    others = [Saved(load(KEPT / f"{name}.occam"), saved.path) for name in SPECIMENS]
    return st.sampled_from([saved, *others])


def slots(node):
    """Yield (container, key) for every value in a JSON document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def objects(document):
    """Return the node of each instance of a registered class."""
    return [container for container, key in slots(document) if key == "tag"]


def header(shape, descr="<f8", fortran_order=False):
    buffer = io.BytesIO()
    described = {"shape": shape, "descr": descr, "fortran_order": fortran_order}
    npy.write_array_header_1_0(buffer, described)
    return buffer.getvalue()


# Hypothesis favours small numbers, and these tests need every place in a file.
generators = st.integers(0, 2**32).map(np.random.default_rng)


def pick(rng, options):
    return options[rng.integers(len(options))]


def damage_json(document, rng):
    places = list(slots(document))
    container, key = pick(rng, places)
    match rng.integers(6):
        case 0:
            del container[key]
        case 1:
            pick(rng, objects(document))["tag"] = pick(rng, WITHOUT_TORCH)
        case 2:
            other, its_key = pick(rng, places)
            container[key] = json.loads(json.dumps(other[its_key]))
        case 3:
            container, key = pick(rng, [(c, k) for c, k in places if type(c[k]) in (int, float)])
            container[key] += 1
        case _:
            container[key] = pick(rng, ODD_VALUES)
    return {"model.json": json.dumps(document)}


def damage_array(members, rng):
    names = [name for name in members if name.endswith(".npy")]
    name = pick(rng, names)
    array = np.load(io.BytesIO(members[name]))
    shape, descr, fortran = array.shape, array.dtype.str, np.isfortran(array)
    body = members[name][len(members[name]) - array.nbytes :]
    shapes = [shape[::-1], (*shape, 1), (10**9, *shape), (-1,), ()]
    dtypes = ["<i8", ">f8", "<f4", "<U2", "|S8", "<M8[s]", "|O", "|V8", "<U99999999"]
    contents = [
        None,
        members[pick(rng, names)],
        header(pick(rng, shapes), descr, fortran) + body,
        header(shape, pick(rng, dtypes), fortran) + body,
        header(shape, descr, not fortran) + body,
        header(shape, descr, fortran) + rng.bytes(len(body)),
        header(pick(rng, [(10**9, 0), (0, 10**9)]), descr),
        members[name][: rng.integers(len(members[name]))],
    ]
    return {name: pick(rng, contents)}


@given(data=st.data(), rng=generators)
def test_a_truncated_file_is_refused(any_saved, data, rng):
    saved = data.draw(any_saved)
    assert "damaged" in saved.load_bytes(saved.content[: rng.integers(len(saved.content))])


@settings(max_examples=120)
@given(data=st.data(), rng=generators)
def test_changed_lost_or_added_bytes_are_refused_or_harmless(any_saved, data, rng):
    saved = data.draw(any_saved)
    content = bytearray(saved.content)
    # Half of the time in the zip's directory, which no CRC covers.
    start = rng.integers(pick(rng, [0, content.index(b"PK\1\2")]), len(content))
    lost, added = pick(rng, [(1, 1), (1, 1), (4, 4), (512, 512), (1, 0), (0, 1), (300, 0)])
    content[start : start + lost] = pick(rng, [rng.bytes(added), bytes(added)])
    saved.assert_refused_or_intact(saved.load_bytes(content))


@settings(max_examples=120)
@given(data=st.data(), rng=generators)
def test_an_edit_inside_a_valid_zip_is_refused_or_harmless(any_saved, data, rng):
    saved = data.draw(any_saved)
    in_json = rng.random() < 0.5
    edit = damage_json(saved.document(), rng) if in_json else damage_array(saved.members, rng)
    saved.assert_refused_or_intact(saved.load_members(edit))


@settings(max_examples=120)
@given(data=st.data(), rng=generators)
def test_an_edit_that_no_checksum_reveals_raises_no_other_error(any_saved, data, rng):
    saved = data.draw(any_saved)
    document = saved.document(checksums=False)
    document["format_version"] = pick(rng, range(1, FORMAT_VERSION + 1))
    edit = damage_json(document, rng) if rng.random() < 0.5 else damage_array(saved.members, rng)
    saved.load_members({"model.json": json.dumps(document)} | edit)


def test_an_edit_is_named(saved):
    document = saved.document()
    document["model"]["fields"]["max_iter"] += 1
    assert "'model.json' has changed" in saved.load_document(document)
    content = saved.members["arrays/0.npy"]
    edited = {"arrays/0.npy": content[:-1] + bytes([content[-1] ^ 1])}
    assert "'arrays/0.npy' has changed" in saved.load_members(edited)


@pytest.mark.parametrize("checksums", [True, False])
def test_a_file_that_was_laid_out_and_zipped_again_loads(saved, checksums):
    text = json.dumps(saved.document(checksums), indent=2, sort_keys=True)
    loaded = saved.load_members({"model.json": text}, zipfile.ZIP_DEFLATED)
    assert_array_equal(loaded.predict(X, True), saved.model.predict(X, True))


@pytest.mark.parametrize("size", [2**23, 2**32 - 2])
@pytest.mark.parametrize("field", [20, 24], ids=["packed", "unpacked"])
def test_a_size_in_the_directory_far_beyond_the_file(saved, field, size):
    for name in saved.members:
        content = bytearray(saved.content)
        # An entry of the directory has 46 bytes before its name.
        struct.pack_into("<I", content, content.rindex(name.encode()) - 46 + field, size)
        saved.assert_refused_or_intact(saved.load_bytes(content))


@pytest.fixture(scope="module")
def kept_parts():
    """One node of each tag, with its document and its file."""
    found = {}
    for path in sorted(KEPT.glob("*/*.occam"), key=lambda path: path.stat().st_size):
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read("model.json"))
        for node in objects(document):
            found.setdefault(node["tag"], (node, document, path))
    return found


@pytest.mark.parametrize("tag", [tag for tag in CLASSES if constructor_computes(CLASSES[tag])])
def test_no_constructor_is_led_astray_by_a_huge_value(saved, kept_parts, tag):
    shapes = {"tall": (10**7, 0), "wide": (0, 10**7)}
    assert tag in kept_parts, f"no kept file holds a {tag}"
    node, document, path = kept_parts[tag]
    with zipfile.ZipFile(path) as archive:
        members = dict.fromkeys(saved.members) | {n: archive.read(n) for n in archive.namelist()}
    members |= {name: header(shape) for name, shape in shapes.items()}
    arrays = document["arrays"] + [{"member": name} for name in shapes]
    empties = [{"type": "array", "index": len(arrays) - i} for i in (1, 2)]
    for field, value in itertools.product(node["fields"], [2000, 10**6, *empties]):
        model = node | {"fields": node["fields"] | {field: value}}
        text = json.dumps({"format_version": FORMAT_VERSION, "model": model, "arrays": arrays})
        saved.load_members(members | {"model.json": text})


def test_one_array_cannot_be_copied_without_end(saved):
    fields = {"loc": [{"type": "array", "index": 0}] * 2000, "scale": 1.0}
    model = {"type": "object", "tag": "normal", "names": list(fields), "fields": fields}
    text = json.dumps({"format_version": 2, "model": model, "arrays": [{"member": "a"}]})
    members = {"model.json": text, "a": header((10_000,)) + bytes(80_000)}
    assert "far more data" in saved.load_members(members)


def test_a_lost_field_or_member_is_refused(saved):
    for name in saved.document()["model"]["fields"]:
        document = saved.document()
        del document["model"]["fields"][name]
        assert repr(name) in saved.load_document(document)
    for name in saved.members:
        assert f"no member {name!r}" in saved.load_members({name: None})


def test_a_parameter_newer_than_the_file_takes_its_default(saved):
    document = saved.document(checksums=False)
    del document["model"]["fields"]["max_iter"]
    document["model"]["names"].remove("max_iter")
    assert saved.load_document(document).max_iter == GPRegressor().max_iter


def test_a_newer_file_says_to_upgrade(saved):
    assert saved.document()["format_version"] == FORMAT_VERSION
    message = saved.load_document({"format_version": 999})
    assert "format version 999" in message
    assert "upgrade" in message


@pytest.mark.parametrize(
    "tag", ["future_model", "collections:OrderedDict", "occamkit.gp:GPRegressor"]
)
def test_only_registered_tags_load(saved, tag):
    document = saved.document()
    document["model"]["tag"] = tag
    assert "upgrade" in saved.load_document(document)


@pytest.mark.parametrize("name", ["predict", "__class__"])
def test_an_attribute_cannot_replace_code(saved, name):
    document = saved.document()
    document["model"]["fields"][name] = 1
    document["model"]["names"].append(name)
    assert repr(name) in saved.load_document(document)


def test_a_generator_cannot_point_outside_its_state(saved):
    text = saved.members["model.json"].replace(b'["pos",', b'["pos",9999')
    assert "random generator" in saved.load_members({"model.json": text})


@pytest.mark.parametrize("depth", [200, 20_000])
@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("[", "]"),
        ('{"type":"tuple","items":[', "]}"),
        ('{"type":"dict","items":[[0,', "]]}"),
        ('{"type":"scalar","dtype":"int8","value":', "}"),
        ('{"type":"generator","state":', "}"),
    ],
)
def test_deep_nesting_is_refused(saved, opening, closing, depth):
    nested = '"kernel": ' + opening * depth + "0" + closing * depth
    text = json.dumps(saved.document(checksums=False)).replace('"kernel": null', nested)
    assert "damaged" in saved.load_members({"model.json": text})


def test_an_array_that_holds_itself_is_refused(saved):
    document = saved.document(checksums=False)
    document["arrays"][0] = {"shape": [1], "items": [{"type": "array", "index": 0}]}
    assert "damaged" in saved.load_document(document)


def test_foreign_and_missing_files(saved, tmp_path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps([1])):
        assert "not an occamkit model file" in saved.load_bytes(content)
    for document in ([], {}, {"format_version": "1"}, {"format_version": 1, "model": [1]}):
        assert "not an occamkit model file" in saved.load_document(document)
    with pytest.raises(ModelFileError, match="No such file"):
        load(tmp_path / "absent.occam")
    with pytest.raises(ModelFileError, match="folder"):
        load(tmp_path)
