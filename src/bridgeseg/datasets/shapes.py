"""Drawn shapes as label planes."""

from collections.abc import Iterable

import numpy as np

from bridgeseg.datasets.samples import Plane, Size
from bridgeseg.geometry import paint_onto
from bridgeseg.records import Region

ONLY_BOXES = "holds boxes, not outlines. Draw outlines, or pass --boxes to use them as weak labels."
NO_AREA = "Shapes without an area are passed over"


def plane_of(shapes: Iterable[tuple[Region, int]], size: Size, elsewhere: int = 0) -> Plane:
    """Paint (region, value) pairs, the smaller over the larger, so that their order in the file erases nothing."""
    plane = np.full(size[::-1], elsewhere, np.uint8) if elsewhere else np.zeros(size[::-1], np.uint8)
    for region, value in sorted(shapes, key=lambda shape: (-np.count_nonzero(shape[0].mask), shape[1] == 1)):
        paint_onto(plane, region, value)
    return plane


def corners(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
