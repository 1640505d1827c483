"""Turning scores into honest probabilities, and checking that they are honest."""

from occamkit.calibration._platt import PlattScaling
from occamkit.calibration._reliability import (
    ReliabilityCurve,
    expected_calibration_error,
    reliability_curve,
)
from occamkit.calibration._temperature import TemperatureScaling

__all__ = [
    "PlattScaling",
    "ReliabilityCurve",
    "TemperatureScaling",
    "expected_calibration_error",
    "reliability_curve",
]
