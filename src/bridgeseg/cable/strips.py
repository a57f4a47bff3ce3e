"""Each camera's view as a small unrolled strip, on which motion and the robot's own parts are looked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.rays import CylinderCamera
from bridgeseg.records import Floats

STRIP_PIXELS = 45_000
LEAST_RESOLUTION = 0.17  # As a share of the camera's best. Beyond it the sheath is seen too obliquely to judge.


@dataclass(frozen=True, eq=False)
class Strip:
    """A grid on the sheath. Rows run up the frame from `first_mm`; the middle column faces the lens."""

    lens: CylinderCamera
    mm: float  # Per cell; the same for all of a rig's strips, and so is their shape.
    first_mm: float
    px_per_mm: Floats  # (rows, columns); 0 where the camera shows nothing of use.
    halvings: int
    maps: tuple[Floats, Floats]

    def unroll(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return a frame, grey or RGB, on the grid."""
        for _ in range(self.halvings):
            pixels = cv2.pyrDown(pixels)
        return cv2.remap(pixels, *self.maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def strips_of(lenses: Sequence[CylinderCamera]) -> list[Strip]:
    """Lay one grid over what each lens sees well."""
    extents = [_extent(lens) for lens in lenses]
    length_mm, half_mm = max(high - low for low, high, _ in extents), max(half for _, _, half in extents)
    mm = math.sqrt(length_mm * 2 * half_mm / STRIP_PIXELS)
    half = math.ceil(half_mm / mm)
    round_mm = np.arange(-half, half + 1, dtype=np.float32)[None] * mm
    strips = []
    for lens, (low, _, _) in zip(lenses, extents, strict=True):
        along_mm = low + np.arange(math.ceil(length_mm / mm), dtype=np.float32)[:, None] * mm
        px_per_mm = _useful(lens.px_per_mm(along_mm, round_mm))
        halvings = max(0, math.floor(math.log2(mm * px_per_mm.max())))
        x, y = (np.nan_to_num(side / 2**halvings) for side in lens.project(along_mm, round_mm))
        strips.append(Strip(lens, mm, low, px_per_mm, halvings, (x, y)))
    return strips


def _useful(px_per_mm: Floats) -> Floats:
    return px_per_mm * (px_per_mm >= LEAST_RESOLUTION * px_per_mm.max())


def _extent(lens: CylinderCamera) -> tuple[float, float, float]:
    """Return the least and the greatest distance along, and the greatest round, of what a lens sees well."""
    x, y = np.meshgrid(*(np.linspace(1, side - 2, 300, dtype=np.float32) for side in (lens.width, lens.height)))
    along_mm, round_mm = lens.cast(x, y)
    px_per_mm = lens.px_per_mm(along_mm, round_mm)
    # A tilted camera sees far up the cable, but later frames show that part better.
    near = np.abs(along_mm[px_per_mm > 0]).min(initial=math.inf) + 4 * (lens.camera.distance_mm + lens.radius_mm)
    good = (_useful(px_per_mm) > 0) & (np.abs(along_mm) < near)
    return float(along_mm[good].min()), float(along_mm[good].max()), float(np.abs(round_mm[good]).max())
