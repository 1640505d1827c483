import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from occamkit.errors import ModelFileError
from occamkit.gp import GPRegressor
from occamkit.modelfile import FORMAT_VERSION, load, save

X = np.linspace(0, 3, 8)[:, None]


class Saved:
    """A good model file, and ways to load altered copies of it."""

    def __init__(self, path):
        self.model = GPRegressor(random_state=np.random.RandomState(0)).fit(X, np.sin(X[:, 0]))
        self.model.labels_ = np.array(["a", None], dtype=object)
        save(self.model, path)
        self.path, self.content = path, path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}

    def document(self):
        return json.loads(self.members["model.json"])

    def load_bytes(self, content):
        """Return the model, or the text of the error once it is known to be one short line."""
        self.path.write_bytes(content)
        try:
            return load(self.path)
        except ModelFileError as error:
            message = str(error)
        assert message.isprintable()
        assert len(message.replace(str(self.path), "")) < 350
        return message

    def load_members(self, replaced):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in (self.members | replaced).items():
                if content is not None:
                    archive.writestr(name, content)
        return self.load_bytes(buffer.getvalue())

    def load_document(self, document):
        return self.load_members({"model.json": json.dumps(document)})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return Saved(tmp_path_factory.mktemp("damage") / "model.occam")


def slots(node):
    """Yield (container, key) for every value in a JSON document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


@given(data=st.data())
def test_a_truncated_file_is_refused(saved, data):
    length = data.draw(st.integers(0, len(saved.content) - 1))
    assert "damaged" in saved.load_bytes(saved.content[:length])


@settings(max_examples=150)
@given(data=st.data())
def test_a_changed_byte_is_refused_or_harmless(saved, data):
    content = bytearray(saved.content)
    # Counted from the end, where the zip's directory is, since small numbers are drawn most.
    content[-data.draw(st.integers(1, len(content)))] ^= data.draw(st.integers(1, 255))
    result = saved.load_bytes(content)
    if not isinstance(result, str):
        assert_array_equal(result.predict(X), saved.model.predict(X))


@settings(max_examples=150)
@given(data=st.data())
def test_altered_json_raises_no_other_error(saved, data):
    document = saved.document()
    places = list(slots(document))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    odd = [None, True, -1, 10**30, 1e308, "", "a\n\x1b" * 500, [], [[]], {}, {"type": "array"}]
    container[key] = data.draw(st.sampled_from(odd))
    saved.load_document(document)


def test_a_lost_field_or_member_is_refused(saved):
    for name in saved.document()["model"]["fields"]:
        document = saved.document()
        del document["model"]["fields"][name]
        assert repr(name) in saved.load_document(document)
    for name in saved.members:
        assert f"no member {name!r}" in saved.load_members({name: None})


def test_a_parameter_newer_than_the_file_takes_its_default(saved):
    document = saved.document()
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


@pytest.mark.parametrize("depth", [200, 100_000])
def test_deep_nesting_is_refused(saved, depth):
    nested = b'"kernel":' + b"[" * depth + b"]" * depth
    text = saved.members["model.json"].replace(b'"kernel":null', nested)
    assert "damaged" in saved.load_members({"model.json": text})


def test_foreign_and_missing_files(saved, tmp_path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps([1])):
        assert "not an occamkit model file" in saved.load_bytes(content)
    for document in ([], {}, {"format_version": "1"}, {"format_version": 1, "model": [1]}):
        assert "not an occamkit model file" in saved.load_document(document)
    with pytest.raises(ModelFileError, match="No such file"):
        load(tmp_path / "absent.occam")
    with pytest.raises(ModelFileError, match="folder"):
        load(tmp_path)
