"""A pretrained network as plain values, which a model file can hold."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from occamkit._files import PathLike
from occamkit.errors import InputError
from occamkit.nn._checkpoint import Weights
from occamkit.nn._devices import seeded
from occamkit.nn.pretrained._download import CONFIG, PREPROCESSING, find_folder

# Only these of transformers' own classes are ever built, whatever a configuration names.
TRANSFORMERS = ("dinov2", "dinov2_with_registers", "dinov3_vit", "vit")
CONVOLUTIONAL = ("convnext", "convnextv2", "regnet", "resnet")
# What most were trained on, and so what a folder without a preprocessor's file gets.
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225), "size": 224}


@dataclass(frozen=True, eq=False)
class Backbone:
    """A network from Hugging Face.

    settings : its configuration, as JSON.
    side : of the square images that it was trained on.
    mean, std : by which it standardises red, green and blue from 0 to 1.
    weights : under their names in the published file. Those of the modules change between
        releases of transformers, which knows how to translate the published ones.
    """

    name: str
    family: str
    settings: str
    side: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    weights: Weights

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """Read a folder, or else download the model of that name unless it is in the cache."""
        folder = find_folder(source, _read_config)
        config = _read_config(folder)
        has_own = (folder / PREPROCESSING).exists()
        sight: Any = _IMAGENET | (_read_json(folder / PREPROCESSING) if has_own else {})
        side = sight.get("crop_size") or sight["size"]
        return cls(
            folder.resolve().name if Path(source).is_dir() else str(source),
            config["model_type"],
            json.dumps(_own_settings(config["model_type"], config)),
            min(filter(None, side.values())) if isinstance(side, dict) else side,
            tuple(sight["image_mean"]),
            tuple(sight["image_std"]),
            _read_weights(folder),
        )

    @property
    def is_transformer(self) -> bool:
        return self.family in TRANSFORMERS

    @cached_property
    def frozen(self) -> Any:
        """The network, for all who only ask it."""
        return self.build().requires_grad_(False)

    def build(self) -> Any:
        """Return a new copy of the network, in evaluation mode."""
        from transformers import MODEL_MAPPING, AutoConfig

        _check_family(self.family, self.name)
        settings = _own_settings(self.family, json.loads(self.settings))
        config = AutoConfig.for_model(self.family, **settings)
        kind: Any = MODEL_MAPPING[type(config)]
        options = {"add_pooling_layer": False} if self.family == "vit" else {}
        with _quietly(), seeded(0, torch.device("cpu")):
            network, report = kind.from_pretrained(
                None,
                config=config,
                state_dict={name: torch.tensor(array) for name, array in self.weights.items()},
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **options,
            )
        if lacking := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
            raise InputError(
                f"The weights of the backbone {self.name} do not fit its {CONFIG}, as at "
                f"{min(lacking)}. Download it again."
            )
        return network

    def with_weights_of(self, network: nn.Module) -> Self:
        with tempfile.TemporaryDirectory() as folder, _quietly():
            network.save_pretrained(folder)  # type: ignore[operator]
            return replace(self, weights=_read_weights(Path(folder)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "frozen"}


def _check_family(family: Any, name: PathLike) -> None:
    if family not in (*TRANSFORMERS, *CONVOLUTIONAL):
        raise InputError(
            f"The backbone {name} has the model_type {family!r:.40}. Choose one of the types "
            f"{', '.join(TRANSFORMERS + CONVOLUTIONAL)}, such as facebook/dinov2-small."
        )


def _read_config(folder: Path) -> dict[str, Any]:
    config = _read_json(folder / CONFIG)
    _check_family(config.get("model_type"), f"in {folder}")
    if config.get("num_channels", 3) != 3:
        raise InputError(f"The backbone in {folder} is not for colour images. Choose another.")
    return config


def _own_settings(family: str, config: dict[str, Any]) -> dict[str, Any]:
    """Keep the family's own sizes and switches. Other keys can name code to fetch and run."""
    from transformers import AutoConfig, PreTrainedConfig

    own = set(vars(AutoConfig.for_model(family))) - set(vars(PreTrainedConfig()))
    return {key: config[key] for key in sorted(own) if key in config and key[0] != "_"}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. A backbone's "
            f"folder holds {CONFIG} and model.safetensors, as save_pretrained writes them."
        ) from error


def _read_weights(folder: Path) -> Weights:
    from safetensors import SafetensorError
    from safetensors.torch import load

    weights = {}
    for path in sorted(folder.glob("model*.safetensors")):
        try:
            tensors = load(path.read_bytes())
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Download it again.") from error
        for name, value in sorted(tensors.items()):
            weights[name] = np.array(
                (value.float() if value.is_floating_point() else value).numpy()
            )
    if not weights:
        raise InputError(
            f"{folder} has no model.safetensors. Other files of weights can run code, so they are "
            "not read. Choose a backbone that has one."
        )
    return weights


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers draws bars, and lists the weights of a classifier that we leave out."""
    from transformers.utils import logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
