import json
import sys
import zipfile

import pytest

import occamkit


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "occamkit.nn", raising=False)


@pytest.mark.usefixtures("without_torch")
def test_importing_says_what_to_install():
    with pytest.raises(ImportError, match=r'pip install "\.\[nn\]"'):
        import occamkit.nn  # noqa: F401


@pytest.mark.usefixtures("without_torch")
def test_loading_a_network_says_what_to_install(tmp_path):
    model = {"type": "object", "tag": "image_classifier", "names": [], "fields": {}}
    with zipfile.ZipFile(tmp_path / "model.occam", "w") as archive:
        document = {"format_version": 1, "model": model, "arrays": []}
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(ImportError, match=r'pip install "\.\[nn\]"'):
        occamkit.load(tmp_path / "model.occam")
