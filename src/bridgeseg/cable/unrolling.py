"""The unrolled sheath, on which frames and cameras meet. Only the tiles that frames still reach are in memory.

Its x grows along the cable from `along_m` 0, and its y round the clock from 12.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.cable.first_pass import CameraView, FirstPass
from bridgeseg.cable.rig import Rig
from bridgeseg.records import Box, Floats, Rgb
from bridgeseg.store.sheath import UNSEEN_GREY

TILES_PER_M = 8
MOST_PIXELS_PER_M = 16e6
FEATHER_CELLS = 14
FAINT = 25  # Of 255. Probabilities up to this are taken for none.
PROBE_PX = 8  # The spacing at which a footprint is searched for a box of the frame.


@dataclass(frozen=True)
class SheathGrid:
    """The size of the unrolled sheath's pixels."""

    px_per_m: int
    rows: int

    @property
    def mm(self) -> float:
        return 1000 / self.px_per_m

    @property
    def tile_px(self) -> int:
        return self.px_per_m // TILES_PER_M

    @property
    def overview_shape(self) -> tuple[int, int]:
        """The rows and columns of a tile in cells of 1 mm."""
        return max(round(self.rows * self.mm), 1), 1000 // TILES_PER_M


def grid_for(rig: Rig, found: FirstPass) -> SheathGrid:
    """Choose pixels as fine as the best camera's, within a bound on memory."""
    finest = max(float(view.strip.px_per_mm.max()) for view in found.views)
    px_per_mm = min(finest, 15, math.sqrt(MOST_PIXELS_PER_M / 1000 / rig.circumference_mm))
    px_per_m = math.ceil(px_per_mm * 1000 / TILES_PER_M) * TILES_PER_M
    return SheathGrid(px_per_m, round(rig.circumference_mm * px_per_m / 1000))


@dataclass(frozen=True, eq=False)
class Footprint:
    """How one camera's frames map onto the unrolled sheath."""

    corner_mm: tuple[float, float]  # Of its first pixel's centre: along from the robot, and round from 12 o'clock.
    crop: Box  # The part of the frame that is used.
    maps: tuple[NDArray[np.int16], NDArray[np.uint16]]  # Into that crop.
    weight: Floats  # How well each pixel is seen; 0 where it is not.
    gain: Rgb  # 64 stands for 1.

    def unroll(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Map a cropped frame, or a plane of its size, onto the sheath."""
        return cv2.remap(picture, *self.maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def unroll_found(self, plane: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
        """Map only the box of a plane's probabilities that are more than faint. None if there are none."""
        left, top, width, height = cv2.boundingRect(cv2.compare(plane, FAINT, cv2.CMP_GT))
        if not width:
            return None
        x, y = np.moveaxis(self.maps[0][::PROBE_PX, ::PROBE_PX], 2, 0)
        near = (np.abs(x - (left + width / 2)) < width / 2 + 2 * PROBE_PX) & (
            np.abs(y - (top + height / 2)) < height / 2 + 2 * PROBE_PX
        )
        left, top, width, height = (PROBE_PX * side for side in cv2.boundingRect(near.view(np.uint8)))
        if not width:
            return None
        box, unrolled = np.s_[top : top + height, left : left + width], np.zeros(self.weight.shape, np.uint8)
        maps = self.maps[0][box], self.maps[1][box]
        unrolled[box] = cv2.remap(plane, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return unrolled


def footprint_of(view: CameraView, found: FirstPass, grid: SheathGrid, whole_frame: bool) -> Footprint:
    """Work out a camera's footprint, leaving out the robot's parts and what it sees too obliquely."""
    strip, lens, up, hand = view.strip, view.strip.lens, found.route.up, 1 if found.clockwise else -1
    left, top, columns, rows = cv2.boundingRect(view.clear.view(np.uint8))
    middle = view.clear.shape[1] // 2
    along_mm = strip.first_mm + np.arange(top * strip.mm, (top + rows - 1) * strip.mm, grid.mm, dtype=np.float32)[::up]
    round_mm = np.arange(
        (left - middle) * strip.mm, (left + columns - 1 - middle) * strip.mm, grid.mm, dtype=np.float32
    )
    round_mm = round_mm[::hand]
    cells = np.meshgrid((along_mm - strip.first_mm) / strip.mm, round_mm / strip.mm + middle)[::-1]
    # The network sees least at a frame's edge, and the outermost cells may lie beyond it.
    inland = cv2.distanceTransform(np.pad(view.clear, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    weight = strip.px_per_mm**3 * ((inland - 1.5) / FEATHER_CELLS).clip(0, 1) ** 2
    level = np.median([np.percentile(other.light[other.clear], 60) for other in found.views])
    gain = (np.float32(level) / view.light).clip(0.4, 2.5)  # Evens out the picture; the network sees the raw frame.
    weight, gain = (cv2.remap(plane, *cells, cv2.INTER_LINEAR) for plane in (weight, gain))
    x, y = (np.nan_to_num(side) for side in lens.project(along_mm[None], round_mm[:, None]))
    crop = (0, 0, lens.width, lens.height)
    if not whole_frame:
        (x0, x1), (y0, y1) = (_span(side[weight > 0], size) for side, size in ((x, lens.width), (y, lens.height)))
        crop = (x0, y0, x1, y1)
    clock_mm = lens.camera.clock / 12 * math.tau * lens.radius_mm
    return Footprint(
        (up * (float(along_mm[0]) + lens.camera.offset_mm), clock_mm + hand * float(round_mm[0])),
        crop,
        cv2.convertMaps(x - crop[0], y - crop[1], cv2.CV_16SC2),
        weight,
        cv2.cvtColor(cv2.convertScaleAbs(gain, alpha=64), cv2.COLOR_GRAY2RGB),
    )


def _span(places: Floats, size: int, margin: int = 32) -> tuple[int, int]:
    return max(int(places.min(initial=size)) - margin, 0), min(int(places.max(initial=0)) + margin, size)


@dataclass(eq=False)
class SheathTile:
    """A short ring of sheath. Each pixel shows its best view, and sums the probabilities of all its views."""

    picture: Rgb
    best: Floats
    weight: Floats
    sums: dict[str, Floats] = field(default_factory=dict)

    def probabilities(self) -> dict[str, NDArray[np.uint8]]:
        """Return the mean probability times 255 of each class that any frame showed here."""
        weight = self.weight + np.float32(1e-12) if self.sums else None
        return {label: cv2.convertScaleAbs(cv2.divide(total, weight)) for label, total in self.sums.items()}


class SheathMosaic:
    """The tiles that are being filled, by their number from x = 0."""

    def __init__(self, grid: SheathGrid) -> None:
        self.grid = grid
        self.tiles: dict[int, SheathTile] = {}

    def numbers(self, x: int, width: int) -> range:
        """Return the numbers of the tiles that some columns touch."""
        return range(x // self.grid.tile_px, (x + width - 1) // self.grid.tile_px + 1)

    def add(self, x: int, y: int, weight: Floats, picture: Rgb, probabilities: Mapping[str, NDArray[np.uint8]]) -> None:
        """Merge one unrolled frame, whose corner is at (x, y)."""
        for tile, there, here in self._parts(x, y, *weight.shape):
            better = cv2.compare(weight[here], tile.best[there], cv2.CMP_GT)
            cv2.copyTo(picture[here], better, tile.picture[there])
            np.maximum(tile.best[there], weight[here], out=tile.best[there])
            tile.weight[there] += weight[here]
            for label, plane in probabilities.items():
                left, top, width, height = cv2.boundingRect(plane[here])
                if width:
                    if label not in tile.sums:
                        tile.sums[label] = np.zeros(tile.weight.shape, np.float32)
                    box = np.s_[top : top + height, left : left + width]
                    tile.sums[label][there][box] += plane[here][box] * weight[here][box]

    def _parts(
        self, x: int, y: int, height: int, width: int
    ) -> Iterator[tuple[SheathTile, tuple[slice, slice], tuple[slice, slice]]]:
        """Cut a patch at the tiles' borders and at 12 o'clock; yield each tile, the place in it and in the patch."""
        rows, tile_px = self.grid.rows, self.grid.tile_px
        for number in self.numbers(x, width):
            if number not in self.tiles:
                best, weight = np.zeros((2, rows, tile_px), np.float32)
                self.tiles[number] = SheathTile(np.full((rows, tile_px, 3), UNSEEN_GREY, np.uint8), best, weight)
            left = x - number * tile_px
            for top in (y % rows, y % rows - rows):
                y0, y1, x0, x1 = max(top, 0), min(top + height, rows), max(left, 0), min(left + width, tile_px)
                if y0 < y1:
                    yield self.tiles[number], np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
