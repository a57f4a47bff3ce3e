"""Comparing the pixels of a guessed overlap, patch by patch."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from bridgeseg.geometry import transformed
from bridgeseg.geometry.peaks import parabola_peak
from bridgeseg.placing.features import local_contrast
from bridgeseg.placing.planes import shape_of, shared_ring, zoom_at, zooming
from bridgeseg.placing.views import View
from bridgeseg.records import Floats

PATCH_PX = 24
SEARCH_PX = 6
_LEAST_STEP_PX = 14
_LEAST_CORRELATION = 0.3
_LEAST_LEAD = 0.1  # Over the best place elsewhere. A form line fits anywhere along itself, and so tells nothing.
_CONTRAST_RADIUS_PX = 4
_SAMPLED_PATCHES = 80
_RULED = 0.4
_BLANK_LEVELS = 0.3
_EARLY_OCTAVES = 0.3  # A smaller level is taken a little before its size is reached, against aliasing.
_SMOOTHING_PX = 0.7
_MOST_BOX_RATIO = 3  # Of the box round a slanting overlap to the pixels that are asked for.
_PATCH_OVERHANG_PX = 1.5
_LEAST_ENERGY = 1e-3
_PEAK_RADIUS_PX = 3


class GreyPyramid:
    """A view's grey picture, halved as often as is asked for."""

    def __init__(self, view: View) -> None:
        self.size = view.size
        self.step_px = view.step_px
        self._levels = [view.picture()]

    def warped(self, to_photo: Floats, size: tuple[int, int]) -> Floats:
        """Return a slightly smoothed picture of `size` whose pixels lie in the photo where `to_photo` puts them."""
        zoom = zoom_at(to_photo, np.divide(size, 2)) / self.step_px[0]
        level = max(math.floor(math.log2(zoom) + _EARLY_OCTAVES), 0)
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        # OpenCV has a pixel's centre at 0, and each level's first pixel on the first of the one before.
        to_level = zooming(0.5**level, 0.5**level) @ zooming(1 / self.step_px[0], 1 / self.step_px[1], (-0.5, -0.5))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = to_level @ to_photo @ zooming(1, 1, (0.5, 0.5))
        grey = cv2.warpPerspective(self._levels[level], matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.GaussianBlur(grey.astype(np.float32), (3, 3), _SMOOTHING_PX)


@dataclass(frozen=True, eq=False)
class Patches:
    """A grid of patches over an overlap, and where each of the first photo's was found in the second."""

    here: Floats  # (N, 2) centres, in the first photo.
    there: Floats
    found: NDArray[np.bool_]  # It has one clear place near the expected one.
    blank: NDArray[np.bool_]  # Neither photo has anything there, as in the sky.
    ring: Floats  # Round the overlap, in the first photo.
    pixel_px: float  # The first photo's pixels in one of those compared.
    step_px: float  # Between patches, in the first photo.
    greys: list[Floats]  # The two pictures that were compared.
    centres: NDArray[np.intp]  # In those.

    @cached_property
    def textures(self) -> list["Texture"]:
        """How the patches look in each photo."""
        return [_texture(grey, self.centres) for grey in self.greys]

    @property
    def ruled(self) -> NDArray[np.bool_]:
        """Which are ruled in either photo."""
        return self.textures[0].ruled | self.textures[1].ruled


@dataclass(frozen=True, eq=False)
class Texture:
    """What kind of thing each of some patches shows."""

    ruled: NDArray[np.bool_]  # Made of straight edges, as print, gauges and formwork are, which many walls have alike.
    contrast: Floats


def compare(first: GreyPyramid, second: GreyPyramid, homography: Floats, pixels: int, count: int) -> Patches | None:
    """Look for about `count` patches of the first in the second, with their overlap reduced to `pixels`.

    Returns None if it is too small for any.
    """
    ring = shared_ring(homography, first.size, second.size)
    area = shape_of(ring).area
    if area < PATCH_PX**2:
        return None
    finest = max(first.step_px[0], second.step_px[0] / zoom_at(homography, ring.mean(0)))
    pixel_px = max(finest, math.sqrt(max(area, np.ptp(ring, axis=0).prod() / _MOST_BOX_RATIO) / pixels))
    width, height = (np.ptp(ring, axis=0) / pixel_px).astype(int) + 2 * SEARCH_PX
    to_first = zooming(pixel_px, pixel_px, ring.min(0) - SEARCH_PX * pixel_px)
    centres, step = _grid(shape_of(transformed(np.linalg.inv(to_first), ring)), width, height, count)
    if not len(centres):
        return None
    greys = [first.warped(to_first, (width, height)), second.warped(homography @ to_first, (width, height))]
    (own, own_spread), (other, other_spread) = map(_detail, greys)
    shifts, correlation, lead = _peaks(np.array([_correlations(own, other, x, y) for x, y in centres.tolist()]))
    found = (correlation > _LEAST_CORRELATION) & (lead > _LEAST_LEAD)
    x, y = centres.T
    blank = (np.maximum(own_spread[y, x], other_spread[y, x]) < _BLANK_LEVELS) & ~found
    here, there = transformed(to_first, centres), transformed(homography @ to_first, centres + shifts)
    return Patches(here, there, found, blank, ring, pixel_px, step * pixel_px, greys, centres)


def texture_outside(picture: GreyPyramid, ring: Floats, pixel_px: float) -> Texture | None:
    """Return how a photo looks outside a ring, if there is room for any patches."""
    width, height = np.maximum(np.divide(picture.size, pixel_px), 1).astype(int)
    outside = shapely.box(0, 0, width, height) - shape_of(ring / pixel_px)
    centres = _grid(outside, width, height, _SAMPLED_PATCHES)[0]
    if not len(centres):
        return None
    return _texture(picture.warped(zooming(pixel_px, pixel_px), (width, height)), centres)


def _grid(shape: shapely.Geometry, width: int, height: int, count: int) -> tuple[NDArray[np.intp], float]:
    """Return the (N, 2) centres of patches that lie evenly over a shape, and the step between them."""
    step = max(math.sqrt(shape.area / count), _LEAST_STEP_PX)
    margin = PATCH_PX // 2 + SEARCH_PX
    spans = [length - 2 * margin for length in (width, height)]
    if min(spans) < 0:
        return np.empty((0, 2), int), step
    axes = [np.linspace(margin, margin + span, math.floor(span / step + 0.5) + 1).astype(int) for span in spans]
    centres = np.dstack(np.meshgrid(*axes)).reshape(-1, 2)
    return centres[shapely.contains_xy(shape.buffer(_PATCH_OVERHANG_PX - PATCH_PX / 2), *centres.T)], step


def _detail(grey: Floats) -> tuple[Floats, Floats]:
    """Return the fine detail, capped so that the grain round a bold line counts as much as the line, and its spread."""
    detail, spread = local_contrast(grey, _CONTRAST_RADIUS_PX)
    return np.clip(detail, -1, 1), spread


def _texture(grey: Floats, centres: NDArray[np.intp]) -> Texture:
    windows = np.lib.stride_tricks.sliding_window_view(grey, (PATCH_PX + 2,) * 2)
    patches = windows[centres[:, 1] - PATCH_PX // 2 - 1, centres[:, 0] - PATCH_PX // 2 - 1]
    slopes = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]) + 1j * (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1])
    squares = np.square(slopes)
    energy = np.abs(squares) + _LEAST_ENERGY
    aligned = np.square(squares) * (1 / energy)  # With each direction times four, edges at right angles add up.
    total = energy.sum((1, 2))
    return Texture(np.abs(aligned.sum((1, 2))) > _RULED * total, np.sqrt(total) / PATCH_PX)


def _correlations(own: Floats, other: Floats, x: int, y: int) -> Floats:
    half, reach = PATCH_PX // 2, PATCH_PX // 2 + SEARCH_PX
    patch = own[y - half : y + half, x - half : x + half]
    return cv2.matchTemplate(other[y - reach : y + reach, x - reach : x + reach], patch, cv2.TM_CCORR_NORMED)


def _peaks(maps: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each correlation map's (N, 2) best shift, its height, and its lead over the best shift elsewhere."""
    count, side = maps.shape[:2]
    each = np.arange(count)
    row, column = np.divmod(maps[:, 1:-1, 1:-1].reshape(count, -1).argmax(1), side - 2) + np.array(1)
    peak = maps[each, row, column]
    places = np.arange(side)
    away = (
        np.square(places[:, None] - row[:, None, None]) + np.square(places - column[:, None, None])
        >= _PEAK_RADIUS_PX**2
    )
    lead = peak - np.where(away, maps, -1).max((1, 2))
    before = np.column_stack([maps[each, row, column - 1], maps[each, row - 1, column]])
    after = np.column_stack([maps[each, row, column + 1], maps[each, row + 1, column]])
    vertex = parabola_peak(before, peak[:, None], after)
    return np.column_stack([column, row]) - SEARCH_PX + vertex.clip(-1, 1), peak, lead
