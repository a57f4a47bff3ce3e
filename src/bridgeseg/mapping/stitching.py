"""Stitching a surface's photos. Each place comes from one photo alone, so no crack is shown twice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.errors import UsageError
from bridgeseg.mapping.exposure import GRID, Gains, PictureOf, exposures
from bridgeseg.media.pixels import Pixels, shrink, shrink_factor
from bridgeseg.records import Box, Floats, Rgb
from bridgeseg.surfaces import Placement, Surface

_UNSEEN_GREY = 235
UNSEEN = (_UNSEEN_GREY,) * 3
_CELL_PX = 8  # Photos are chosen, and their places worked out, on a grid this fine.
_BLOCK_CELLS = 128
_CORNER_PENALTY = 0.15  # A photo's corners count as this much coarser than its middle.
_RIM_MERIT = 1e-6  # A cell that a photo only partly covers goes to any that covers all of it.
_OVERPAINT_CELLS = 2
_SUBPIXEL_BITS = 4
_LEAST_RESOLUTION = 1e-6
_MOST_STEP_PX = 1.5  # Between the samples of a photo: past this it is halved first, or fine cracks would break up.


@dataclass(frozen=True, eq=False)
class _Window:
    """The part of the surface that is drawn."""

    origin: Floats
    zoom: Floats  # Drawn pixels in one of the surface's, across and down.

    def centres(self, cells: Box) -> Floats:
        """Return where the middles of some cells lie on the surface, (rows, columns, 2)."""
        left, top, right, bottom = cells
        grid = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)))
        return (grid + 0.5) * _CELL_PX / self.zoom + self.origin

    def ring(self, placement: Placement) -> Floats:
        """Return a photo's footprint in drawn pixels."""
        return (placement.ground - self.origin) * self.zoom


def stitch(
    surface: Surface, picture_of: PictureOf, box: Box | None = None, max_px: int = 4096, gains: Gains | None = None
) -> Rgb:
    """Return a picture of exactly `box`, by default the whole surface, reduced to at most `max_px` a side.

    Photos are read one at a time. When cutting tiles, work out `gains` once, with `exposures`.
    """
    left, top, right, bottom = box or (0, 0, surface.width, surface.height)
    extent = np.array([right - left, bottom - top])
    if extent.min() < 1 or max_px < 1:
        raise UsageError(f"A map must be at least one pixel wide and high, got the box {box} within {max_px} px.")
    size = np.maximum(np.round(extent * min(max_px / extent.max(), 1)), 1).astype(int)
    window = _Window(np.array([left, top], float), size / extent)
    gains = exposures(surface, picture_of) if gains is None else gains
    placements = [placement for placement in surface.placements if placement.photo in gains]
    columns, rows = -(-size // _CELL_PX)
    owners, choices = _owners(placements, window, rows, columns)
    canvas = np.full((rows * _CELL_PX, columns * _CELL_PX, 3), _UNSEEN_GREY, np.uint8)
    for at, cells, photo_px in choices:
        owned = (owners[cells[1] : cells[3], cells[0] : cells[2]] == at).astype(np.uint8)
        if owned.any() and (picture := picture_of(placements[at], min(1 / photo_px, 1))) is not None:
            # A little beyond its own cells, to meet the exact edge of a better photo, which is painted later.
            wanted = cv2.dilate(owned, None, iterations=_OVERPAINT_CELLS)
            _paint(canvas, window, placements[at], picture, gains[placements[at].photo], cells, wanted)
    return np.ascontiguousarray(canvas[: size[1], : size[0]])


def needed_zoom(placement: Placement, map_zoom: float) -> float:
    """Return how large a copy of a photo must be, for most of its ground, in a map that is drawn at `map_zoom`."""
    ground = placement.ground
    halfway_out = (ground + ground.mean(0)) / 2
    return min(map_zoom / max(float(np.median(_resolution(placement, halfway_out)[0])), _LEAST_RESOLUTION), 1)


def _owners(
    placements: Sequence[Placement], window: _Window, rows: int, columns: int
) -> tuple[NDArray[np.int32], list[tuple[int, Box, float]]]:
    """Return which photo resolves each cell best, and the photos in the window, the coarsest first.

    Each comes with its box of cells, and the fewest of its pixels that go into one drawn.
    """
    owners, best = np.full((rows, columns), -1, np.int32), np.zeros((rows, columns))
    choices = []
    for at, placement in enumerate(placements):
        ring = window.ring(placement) / _CELL_PX
        left, top = np.maximum(np.floor(ring.min(0)) - 1, 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(ring.max(0)) + 1, (columns, rows)).astype(int).tolist()
        if left >= right or top >= bottom:
            continue
        filled = _filled(ring - (left, top), bottom - top, right - left)
        inside = cv2.dilate(filled, None) > 0
        if inside.any():
            sharpness, off_centre = _resolution(placement, window.centres((left, top, right, bottom))[inside])
            merit = np.zeros(inside.shape)
            merit[inside] = sharpness / (1 + _CORNER_PENALTY * off_centre)
            merit[cv2.erode(filled, None) == 0] *= _RIM_MERIT
            better = merit > best[top:bottom, left:right]
            owners[top:bottom, left:right][better], best[top:bottom, left:right][better] = at, merit[better]
            choices.append((np.median(sharpness), at, (left, top, right, bottom), sharpness.min() / window.zoom.max()))
    return owners, [(at, cells, max(photo_px, _LEAST_RESOLUTION)) for _, at, cells, photo_px in sorted(choices)]


def _resolution(placement: Placement, places: Floats) -> tuple[Floats, Floats]:
    """Return the photo's pixels in one of the surface's, in the worst direction, and the squared way to its corner."""
    to_photo = np.linalg.inv(np.reshape(placement.homography, (3, 3)))
    x, y, depth = to_photo[:, :2] @ places.T + to_photo[:, 2:]
    x, y = x / depth, y / depth
    xx, xy = (to_photo[0, :2, None] - x * to_photo[2, :2, None]) / depth
    yx, yy = (to_photo[1, :2, None] - y * to_photo[2, :2, None]) / depth
    least = np.abs(np.hypot(xx + yy, yx - xy) - np.hypot(xx - yy, xy + yx)) / 2  # The smaller singular value.
    return least, (np.square(2 * x / placement.width - 1) + np.square(2 * y / placement.height - 1)) / 2


def _filled(ring: Floats, height: int, width: int) -> NDArray[np.uint8]:
    points = np.round((ring - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [points], 1, shift=_SUBPIXEL_BITS)


def _paint(
    canvas: Rgb, window: _Window, placement: Placement, picture: Pixels, gains: Floats, cells: Box, wanted: Rgb
) -> None:
    """Paint a photo on the wanted ones of some cells, a block at a time."""
    ring = window.ring(placement)
    for row, column in np.ndindex(*(math.ceil(side / _BLOCK_CELLS) for side in wanted.shape)):
        block = wanted[row * _BLOCK_CELLS :, column * _BLOCK_CELLS :][:_BLOCK_CELLS, :_BLOCK_CELLS]
        x, y, width, height = cv2.boundingRect(block)
        if not width:
            continue
        left, top = cells[0] + column * _BLOCK_CELLS + x, cells[1] + row * _BLOCK_CELLS + y
        target = canvas[top * _CELL_PX : (top + height) * _CELL_PX, left * _CELL_PX : (left + width) * _CELL_PX]
        mask = cv2.resize(block[y : y + height, x : x + width], target.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        mask &= _filled(ring - np.array([left, top]) * _CELL_PX, *mask.shape)
        places = placement.to_photo(window.centres((left - 1, top - 1, left + width + 1, top + height + 1)))
        shares = np.nan_to_num(places / (placement.width, placement.height)).clip(-1, 2)
        cv2.copyTo(_sampled(picture, gains, shares), mask, target)


def _sampled(picture: Pixels, gains: Floats, shares: Floats) -> Rgb:
    """Return the pixels of a block, given where its cells and a rim of one cell lie, as shares of the photo."""
    size = np.array(picture.shape[1::-1])
    places = shares * size
    step_px = min(np.median(np.linalg.norm(np.diff(places, axis=axis), axis=2)) for axis in (0, 1)) / _CELL_PX
    factor = shrink_factor(step_px / _MOST_STEP_PX, 1)
    low = np.clip(places.min((0, 1)) // factor - 1, 0, np.maximum(size // factor - 1, 0)).astype(int) * factor
    high = np.clip(places.max((0, 1)) + 2 * factor, np.minimum(low + factor, size), size).astype(int)
    source = picture[low[1] : high[1], low[0] : high[0]] if factor == 1 else shrink(picture, (*low, *high), factor)
    rgb = _looked_up(source, _per_pixel((places - low) / factor - 0.5))
    cell_gains = _looked_up(gains, (shares * GRID - 0.5).astype(np.float32))
    return cv2.multiply(rgb, _per_pixel(cell_gains), dtype=cv2.CV_8U)


def _looked_up(image: NDArray, places: Floats) -> NDArray:
    """Sample an image at `float32` places, which have the first pixel's centre at 0."""
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _per_pixel(per_cell: Floats) -> Floats:
    """Interpolate values from cells to pixels, and drop the rim."""
    spread = cv2.resize(per_cell.astype(np.float32), None, fx=_CELL_PX, fy=_CELL_PX, interpolation=cv2.INTER_LINEAR)
    return spread[_CELL_PX:-_CELL_PX, _CELL_PX:-_CELL_PX]
