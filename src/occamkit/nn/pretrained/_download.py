"""From a backbone's name to a folder on this machine."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from occamkit._caller import spell_option
from occamkit._files import PathLike
from occamkit.errors import InputError, InputTypeError

CONFIG, PREPROCESSING, _WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def find_folder(source: PathLike, check: Callable[[Path], object]) -> Path:
    """Return the folder, or the cache's copy of the named model.

    check : sees a download's configuration, and may refuse it before the weights are fetched.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(
            f"backbone must be a name on Hugging Face or a folder, not a {type(source).__name__}."
        )
    if os.path.isdir(source):
        return Path(source)
    if not (isinstance(source, str) and _HUB_NAME.fullmatch(source)):
        raise InputError(
            f"The backbone {source} is neither a folder nor a name on Hugging Face, such as "
            "facebook/dinov2-small."
        )
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(source, _WEIGHTS), str):
        return Path(cached).parent
    if sys.stderr:
        print(
            f"Downloading {source} from Hugging Face. It is cached for later runs.",
            file=sys.stderr,
            flush=True,
        )
    try:
        check(Path(snapshot_download(source, allow_patterns=[CONFIG, PREPROCESSING])))
        return Path(snapshot_download(source, allow_patterns=[_WEIGHTS]))
    except InputError:
        raise
    # The hub's errors are those of whichever HTTP client it uses.
    except Exception as error:
        raise InputError(
            f"Cannot download {source} from Hugging Face. Check the name and the network, or copy "
            f"its {CONFIG}, {PREPROCESSING} and {_WEIGHTS} into a folder, and give "
            f"{spell_option('backbone', 'FOLDER')}."
        ) from error
