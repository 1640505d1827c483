"""`save` and `load`, and the wording of their failures."""

import os
import textwrap
from typing import Any

import numpy as np

from occamkit._archive import Archive, ArchiveError, open_archive, write_archive
from occamkit._files import PathLike
from occamkit._version import __version__
from occamkit.errors import InputTypeError, ModelFileError, TooLargeError
from occamkit.modelfile._checksums import document_checksum
from occamkit.modelfile._decode import Decoder, UnknownPartError
from occamkit.modelfile._encode import Encoder
from occamkit.modelfile._migrations import FORMAT_VERSION, migrate

_DOCUMENT = "model.json"


def save(model: Any, path: PathLike) -> None:
    """Write an occamkit model to the file `path`. A failure leaves an existing file as it was.

    >>> from occamkit import load, save
    >>> from occamkit.linear import BayesianLinearRegression
    >>> model = BayesianLinearRegression().fit([[1], [2], [3], [4]], [2.1, 3.9, 6.2, 7.8])
    >>> save(model, "line.occam")
    >>> print(load("line.occam").predict([[5]]).round())
    [10.]
    """
    _check_path(path)
    encoder = Encoder()
    document = {
        "format_version": FORMAT_VERSION,
        "occamkit_version": __version__,
        "model": encoder.encode_object(model, (type(model).__name__,)),
        "arrays": encoder.arrays,
    }
    document["checksum"] = document_checksum(document)
    write_archive(path, _DOCUMENT, document, encoder.members)


def load(path: PathLike) -> Any:
    """Return the model saved at `path`. Only registered classes are built, and no code is run."""
    _check_path(path)
    try:
        with open_archive(path) as archive:
            return _read_model(archive)
    except OSError as error:
        problem = f"{error.strerror or error}. Check the name, and that you may read it."
        raise _failure(path, problem) from error
    except UnknownPartError as error:
        problem = (
            f"it holds {_brief(error)}, which occamkit {__version__} does not know. "
            "It was saved by a newer version: upgrade occamkit."
        )
        raise _failure(path, problem) from error
    except TooLargeError as error:
        raise _failure(path, _brief(error)) from error
    except ArchiveError as error:
        problem = (
            f"it is damaged or is not an occamkit model file ({_brief(error)}). "
            "Copy it again, or fit the model again."
        )
        raise _failure(path, problem) from error


def _read_model(archive: Archive) -> Any:
    document = archive.read_json(_DOCUMENT)
    version = document.get("format_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ArchiveError("it states no format version")
    if version > FORMAT_VERSION:
        raise UnknownPartError(f"format version {version}")
    try:
        # Files of early releases have no checksum.
        edited = "checksum" in document and document["checksum"] != document_checksum(document)
        document = migrate(document, version)
        if document["model"]["type"] != "object":
            raise ArchiveError("it holds no model")
        with np.errstate(all="ignore"):
            model = Decoder(archive, document["arrays"]).decode(document["model"])
    except (ArchiveError, UnknownPartError, TooLargeError, ImportError):
        raise
    except Exception as error:
        # Constructors receive arbitrary values here, so they may raise anything.
        raise ArchiveError(f"a part is invalid: {type(error).__name__}: {error}") from error
    # Last, since the decoder's complaints say more about what is wrong.
    if edited:
        raise ArchiveError(f"its member {_DOCUMENT!r} has changed since it was saved")
    return model


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be a file name, not a {type(path).__name__}.")
    if "\0" in str(path):
        raise ModelFileError(f"{str(path)!r} is not a possible file name. Choose another.")


def _brief(error: Exception) -> str:
    """Return the message as one short line, whatever text from the file it quotes."""
    printable = "".join(c if c.isprintable() else " " for c in str(error)[:1000])
    return textwrap.shorten(printable, 200, placeholder=" …")


def _failure(path: PathLike, problem: str) -> ModelFileError:
    name = os.fsdecode(path)
    return ModelFileError(f"Cannot load {name if name.isprintable() else repr(name)}: {problem}")
