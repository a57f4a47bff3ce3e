"""From a few clicks along a crack to a region that lies on it and is as wide as it is."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import stroke
from bridgeseg.measuring import measure_regions
from bridgeseg.media.pixels import Pixels
from bridgeseg.records import Line, Region

PLAIN_WIDTH_PX = 3.0  # Of a line under which the photo shows nothing to measure.
THINNEST_PX = 1.5  # A thinner stroke can fall apart into separate pixels.
REACH_PX = (6, 40)
_STANDS_OUT = 4.0  # A path is a crack when it is this many deviations of the surface's grain darker than the rest.


def region_of_line(pixels: Pixels, line: Line, follow_px: float, label: str) -> Region:
    """Return the crack along `line`. With `follow_px` it may bend that far from the line, and more on long strides."""
    points = np.array(line, np.float64)
    if follow_px:
        strides = [_follow(pixels, start, end, follow_px) for start, end in pairwise(points)]
        path = np.concatenate(strides).astype(np.float32)
        points = cv2.approxPolyDP(path[:, None], 0.8, closed=False)[:, 0].astype(np.float64)
    width = PLAIN_WIDTH_PX
    # The width is looked for near the mask's edges, so a wide crack takes a second round.
    for _ in range(2):
        guide = stroke(points, width, pixels.shape, "crack")
        if not guide.mask.any() or (measured := measure_regions(pixels, [guide])[0].width_px) is None:
            break
        width = max(measured, THINNEST_PX)
    return stroke(points, width, pixels.shape, label)


def _follow(pixels: Pixels, start: NDArray[np.float64], end: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    """Return the darkest way between two clicks as (n, 2) points, or the straight one if none stands out."""
    length = float(np.hypot(*(end - start)))
    if length < 2:
        return np.array([start, end])
    side = int(np.clip(max(reach, length / 5), *REACH_PX))
    forward = (end - start) / length
    along, across = np.meshgrid(np.linspace(0, length, int(length) + 1), np.arange(-side, side + 1), indexing="ij")
    strip = start + along[..., None] * forward + across[..., None] * (forward[::-1] * (-1, 1))
    darkness = np.concatenate([_darkness(pixels, strip[row : row + 1024]) for row in range(0, len(strip), 1024)])
    grain = max(1.4826 * float(np.median(np.abs(darkness - np.median(darkness)))), 0.5)
    darkness = (darkness - np.median(darkness)) / grain
    # The clicks are trusted to within `reach`; between them the crack is free.
    darkness[[0, -1]] -= 1e3 * (np.abs(across[0]) > max(reach, 2))
    rows, columns = np.arange(len(strip)), _best_path(darkness)
    return strip[rows, columns] if np.median(darkness[rows, columns]) > _STANDS_OUT else np.array([start, end])


def _darkness(pixels: Pixels, points: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return how much darker than its surroundings the photo is at each of (n, m, 2) points."""
    limits = np.array(pixels.shape[1::-1])
    left, top = np.clip(points.min(axis=(0, 1)) - 16, 0, limits - 1).astype(int)
    right, bottom = np.clip(points.max(axis=(0, 1)) + 16, 1, limits).astype(int)
    grey = cv2.cvtColor(np.ascontiguousarray(pixels[top:bottom, left:right]), cv2.COLOR_RGB2GRAY).astype(np.float32)
    dark = cv2.blur(grey, (31, 31)) - cv2.GaussianBlur(grey, (0, 0), 1.2)
    places = (points - (left + 0.5, top + 0.5)).astype(np.float32)
    return cv2.remap(dark, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _best_path(gain: NDArray[np.float32]) -> NDArray[np.intp]:
    """Return one column for each row: the way down that gathers most, each step aside at a price."""
    steps = np.arange(-2, 3)
    columns = np.arange(gain.shape[1])
    sources = np.clip(columns + steps[:, None], 0, columns[-1])
    price = 1.0 * steps[:, None] ** 2
    total, came_from = gain[0].astype(np.float64), []
    for row in gain[1:]:
        options = total[sources] - price
        came_from.append(sources[options.argmax(axis=0), columns])
        total = options.max(axis=0) + row
    path = [total.argmax()]
    for choices in reversed(came_from):
        path.append(choices[path[-1]])
    return np.array(path[::-1])
