"""From a few clicks along a crack to a region that lies on it and is as wide as it is."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import stroke
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Line, Region

Floats = NDArray[np.floating]

PLAIN_WIDTH_PX = 3.0  # Of a line that follows nothing.
THINNEST_PX = 2.0  # A thinner stroke can fall apart into separate pixels.
REACH_PX = (6, 40)
_STANDS_OUT = 0.7  # A path is a crack when it is this many deviations of the surface's grain darker than the rest.
_STEPS_AT_ONCE = 1024


def region_of_line(pixels: Pixels, line: Line, follow_px: float, label: str) -> Region:
    """Return the crack along `line`. With `follow_px` it may bend that far from the line, and more on long strides.

    The region is as wide as the crack looks, like a model's mask; its true width is measured from the photo later.
    """
    points, width = np.array(line), PLAIN_WIDTH_PX
    if follow_px:
        paths, widths = zip(*(_follow(pixels, start, end, follow_px) for start, end in pairwise(points)), strict=True)
        points = cv2.approxPolyDP(np.concatenate(paths).astype(np.float32)[:, None], 0.8, closed=False)[:, 0]
        if len(seen := np.concatenate(widths)):
            width = max(float(np.median(seen)), THINNEST_PX)
    return stroke(points, width, pixels.shape, label)


def _follow(pixels: Pixels, start: Floats, end: Floats, reach: float) -> tuple[Floats, Floats]:
    """Return the darkest way between two clicks as (n, 2) points, and its width at each.

    If no way stands out, it is the straight one, without widths.
    """
    straight = np.array([start, end]), np.empty(0)
    length = float(np.hypot(*(end - start)))
    if length < 2:
        return straight
    side = int(np.clip(max(reach, length / 5), *REACH_PX))
    forward = (end - start) / length
    along, across = np.meshgrid(np.linspace(0, length, int(length) + 1), np.arange(-side, side + 1), indexing="ij")
    strip = start + along[..., None] * forward + across[..., None] * (forward[::-1] * (-1, 1))
    parts = np.split(strip, range(_STEPS_AT_ONCE, len(strip), _STEPS_AT_ONCE))
    darkness = np.concatenate([_darkness(pixels, part) for part in parts])
    darkness -= np.median(darkness)
    darkness /= max(1.4826 * float(np.median(np.abs(darkness))), 0.5)
    # The clicks are trusted to within `reach`; between them the crack is free.
    gain = cv2.GaussianBlur(darkness, (0, 0), 1.2)
    gain[[0, -1]] -= 1e3 * (np.abs(across[0]) > max(reach, 2))
    rows, columns = np.arange(len(strip)), _best_path(gain)
    if np.median(gain[rows, columns]) < _STANDS_OUT:
        return straight
    first, last = _valley(darkness, columns)
    middle = np.where(np.abs((first + last) / 2 - columns) < 4, (first + last) / 2, columns)
    middle = cv2.GaussianBlur(middle[:, None], (1, 9), 0)[:, 0]
    path = strip[:, 0] + middle[:, None] * (strip[:, 1] - strip[:, 0])
    return path, (last - first + 1) / np.hypot(1, np.gradient(middle))


def _darkness(pixels: Pixels, points: Floats) -> Floats:
    """Return how much darker than its surroundings the photo is at each of (n, m, 2) points."""
    limits = np.array(pixels.shape[1::-1])
    left, top = np.clip(points.min(axis=(0, 1)) - 32, 0, limits - 1).astype(int)
    right, bottom = np.clip(points.max(axis=(0, 1)) + 32, 1, limits).astype(int)
    grey = cv2.cvtColor(np.ascontiguousarray(pixels[top:bottom, left:right]), cv2.COLOR_RGB2GRAY).astype(np.float32)
    places = (points - (left + 0.5, top + 0.5)).astype(np.float32)
    return cv2.remap(cv2.blur(grey, (63, 63)) - grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _valley(darkness: Floats, columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return the first and last column of each row's run, round its own column, that is half as dark as that."""
    every, own = np.arange(darkness.shape[1]), columns[:, None]
    bright = darkness < np.take_along_axis(darkness, own, axis=1) / 2
    first = np.where(bright & (every < own), every, -1).max(axis=1) + 1.0
    last = np.where(bright & (every > own), every, len(every)).min(axis=1) - 1.0
    return first, last


def _best_path(gain: Floats) -> NDArray[np.intp]:
    """Return one column for each row: the way down that gathers most, each step aside at a price."""
    steps = np.arange(-2, 3)
    columns = np.arange(gain.shape[1])
    sources = np.clip(columns + steps[:, None], 0, columns[-1])
    price = 0.5 * steps[:, None] ** 2
    total, came_from = gain[0].astype(np.float64), []
    for row in gain[1:]:
        options = total[sources] - price
        came_from.append(sources[options.argmax(axis=0), columns])
        total = options.max(axis=0) + row
    path = [total.argmax()]
    for choices in reversed(came_from):
        path.append(choices[path[-1]])
    return np.array(path[::-1])
