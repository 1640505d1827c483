"""What the networks that give labels share: numbering the classes, and calibrating them."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from occamkit._arrays import as_input_errors
from occamkit._caller import warn
from occamkit._checks import check_target
from occamkit._quiet import quiet
from occamkit._types import Array, Indices
from occamkit.calibration import TemperatureScaling
from occamkit.errors import DataWarning, InputError
from occamkit.nn._held_out import CalibratedNetwork
from occamkit.nn._rows import Column, number_copies


class LabellingNetwork(CalibratedNetwork):
    """An estimator that gives calibrated probabilities of classes, for each row or each step."""

    _labels_to_calibrate = (20, 60)

    def _learn_classes(self, labels: Any, count: int) -> Indices:
        """Set `classes_`, and return each label's index into them."""
        if isinstance(labels, list) and len({isinstance(label, str) for label in labels}) > 1:
            raise InputError("y mixes strings with other labels. Convert or remove the others.")
        labels = check_target(self, labels, count, None)
        with as_input_errors():
            check_classification_targets(labels)
            self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, {labels.tolist()[0]!r}. Give two or more.")
        return codes

    def _probabilities(self, inputs: Column) -> Array:
        return TemperatureScaling(self.temperature_).probabilities(self._outputs(inputs))

    def _calibrate(
        self, inputs: Column, codes: Any, held_out: Indices, lengths: Indices | None = None
    ) -> None:
        """Set `temperature_` from the held-out rows, or by cross-validation if they are few."""
        self.temperature_ = 1.0
        if not len(held_out):
            if not self.validation_fraction:
                return
            # With a single row of each class, no fold could learn the class that it holds out.
            if len(np.unique(number_copies(inputs, codes))) <= len(self.classes_):
                return
        rows, logits = self._held_out_outputs(inputs, codes, held_out, lengths)
        labels = np.hstack([codes[row] for row in rows])
        with quiet(DataWarning):
            scaling = TemperatureScaling.from_data(logits, labels)
        self.temperature_ = scaling.temperature
        if np.allclose(scaling.probabilities(logits), 1 / logits.shape[1], rtol=1e-9, atol=0):
            warn(
                f"The network is no better than chance on {len(labels)} held-out labels, so every "
                "class gets the same probability. Check the labels, or give more data.",
                DataWarning,
            )
