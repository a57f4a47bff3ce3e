"""Outlines as drawings need them: without their pixel steps, and placed on an unrolled sheath."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Box, Defect, Line, Photo
from bridgeseg.report.sheath import Sheath

Points = NDArray[np.float64]  # (N, 2)
_TOLERANCE_PX = 0.75  # Just above the height of a diagonal's pixel steps.


def simplified(line: Line, closed: bool) -> Points:
    """Return a ring or a line in pixels, with as few points as keep it within a pixel of itself."""
    points = np.array(line, np.float32)
    fewer = cv2.approxPolyDP(points, _TOLERANCE_PX, closed).reshape(-1, 2)
    return (fewer if len(fewer) >= 2 + closed else points).astype(np.float64)


def rings_of(defect: Defect) -> list[Points]:
    """Return a defect's simplified outer rings and holes."""
    return [simplified(ring, closed=True) for polygon in defect.outline for ring in polygon]


@dataclass(frozen=True)
class Placement:
    """Where a picture lies on the sheath. Sheath points are (mm along the cable, mm round it from 12 o'clock)."""

    window: Box
    start_mm: float
    end_mm: float
    round_mm: float

    def on_sheath(self, pixels: Points) -> Points:
        left, top, right, bottom = self.window
        step = (self.end_mm - self.start_mm) / (right - left), self.round_mm / (bottom - top)
        return (pixels - (left, top)) * step + (self.start_mm, 0)

    def outlines(self, defect: Defect) -> Iterator[Points]:
        """Yield a defect's rings on the sheath; one that crosses 12 o'clock comes at both edges."""
        for ring in map(self.on_sheath, rings_of(defect)):
            first, last = math.floor(ring[:, 1].min() / self.round_mm), math.ceil(ring[:, 1].max() / self.round_mm)
            for turn in range(first, last):
                yield ring - (0, turn * self.round_mm)


class Strip:
    """The whole unrolled sheath: its extent in mm, and the place of each of its pictures."""

    def __init__(self, sheath: Sheath) -> None:
        self.start_mm, self.end_mm = (1000 * end for end in sheath.extent_m)
        self.round_mm = math.pi * sheath.diameter_mm
        self._stretches = {stretch.photo: stretch for stretch in sheath.stretches}

    def place(self, photo: Photo) -> Placement | None:
        """Return None for a photo that is no part of the sheath."""
        stretch = self._stretches.get(photo.name)
        if stretch is None:
            return None
        window = stretch.window or (0, 0, photo.width, photo.height)
        return Placement(window, 1000 * stretch.start_m, 1000 * stretch.end_m, self.round_mm)

    def ticks(self, per_metre: float) -> list[tuple[float, int]]:
        """Return (mm along, reading) at each whole unit of distance; a metre is `per_metre` of those units."""
        first, last = math.ceil(self.start_mm / 1000 * per_metre), math.floor(self.end_mm / 1000 * per_metre)
        return [(1000 * reading / per_metre, reading) for reading in range(first, last + 1)]
