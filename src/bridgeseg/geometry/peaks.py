"""Placing a peak between samples."""

from typing import TypeVar

import numpy as np

from bridgeseg.records import Floats

Values = TypeVar("Values", float, Floats)
LEAST_CURVATURE = 1e-12


def parabola_peak(before: Values, peak: Values, after: Values) -> Values:
    """Return how far from the middle of three values their true peak lies."""
    return (after - before) / np.maximum(2 * (2 * peak - before - after), LEAST_CURVATURE)
