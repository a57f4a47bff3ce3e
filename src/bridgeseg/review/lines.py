"""From a few clicks along a crack to a region that lies on it and is as wide as it is.

Between two clicks the photo is cut into a strip, at several magnifications, and searched for a dark ridge. The best
path through plain concrete is dark too, so a path is a crack only if it beats those in the strips on either side.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.geometry import stroke
from bridgeseg.media.pixels import Pixels, shrink
from bridgeseg.records import Floats, Line, Region

PLAIN_WIDTH_PX = 3.0  # Of a line that follows nothing.
THINNEST_PX = 2.0  # A thinner stroke can fall apart into separate pixels.
STEPS_PX = (1, 2, 4, 8, 16, 32)  # The sizes of a strip's samples. Each suits cracks of 2 to 7 samples in width.
SIDE_SAMPLES = (6, 40)  # How far a crack may bend away between two clicks.
_BANK_SAMPLES = 5  # From a crack's middle to the surface that it is compared with.
_MARGIN_SAMPLES = 12  # Beyond the furthest bend, for the banks.
_STANDS_OUT = 1.5  # Times the contrast of the best paths through the surface beside it.
_CHANCE = 3.0  # Standard errors on top of that, since a short path is easily lucky.
_LEAST_DARKNESS = (0.05, 0.12)  # Of a thin and of a wide crack. A hairline is pale, but a pale band is a stain.
_PLAIN_DARKNESS = 0.33  # This is a crack even with others on both sides of it.
_COARSER_MUST_GAIN = 1.25  # Or a hairline would give way to the damp band in which it lies.
_ROWS_AT_ONCE = 256
_BEND_PER_LENGTH = 0.2  # On a long stride the crack may lie this far from the straight line.
_LEAST_REACH_SAMPLES = 3  # How far a click may miss the crack.
_LARGEST_SIDESTEP = 2  # Samples, from one row to the next.
_FORBIDDEN = 1e3  # A cost that no gain outweighs.
_SMOOTHED_ROWS = 9
_MIDDLE_SIGMA, _BANK_SIGMA = 1.0, 1.2  # Of the Gaussian blurs, in samples.
_THIN_STEP_PX = 2  # Cracks that are found at this step or a finer one are thin.
_SIGMA_PER_MAD = 1.4826  # For normally distributed noise.
_LEAST_NOISE = 0.3  # Grey levels: that of rounding to whole ones.
_TOLERANCE_PX, _TOLERANCE_PER_WIDTH = 0.8, 0.1  # Of the Douglas-Peucker simplification; the larger holds.


class _CrackPath(NamedTuple):
    """A crack between two clicks."""

    points: Floats  # (n, 2)
    widths: Floats  # (n,) px
    offsets: Floats  # (n,) px from the straight line
    contrast: float  # Grey levels between its middle and its darker bank.


def region_of_line(pixels: Pixels, line: Line, follow_px: float, label: str) -> Region:
    """Return the crack along `line`. With `follow_px` it may bend that far from the line, and more on long strides.

    The region is as wide as the crack looks, like a model's mask; its true width is measured from the photo later.
    """
    paths, widths = [], [np.empty(0)]
    for start, end in pairwise(np.array(line)):
        path = _crack_between(pixels, start, end, follow_px)
        paths.append(path.points if path and follow_px else np.array([start, end]))
        if path and (follow_px or np.median(np.abs(path.offsets)) < np.median(path.widths) / 2):
            at_each_pixel = np.arange(0, 1, 1 / np.hypot(*(end - start)))  # So that a long stride weighs more.
            widths.append(np.interp(at_each_pixel, np.linspace(0, 1, len(path.widths)), path.widths))
    seen = np.concatenate(widths)
    width = max(float(np.median(seen)), THINNEST_PX) if len(seen) else PLAIN_WIDTH_PX
    points = np.concatenate(paths).astype(np.float32)[:, None]
    simplified = cv2.approxPolyDP(points, max(_TOLERANCE_PX, _TOLERANCE_PER_WIDTH * width), closed=False)
    return stroke(simplified[:, 0], width, pixels.shape, label)


def _crack_between(pixels: Pixels, start: Floats, end: Floats, reach: float) -> _CrackPath | None:
    """Return the crack at the magnification that shows it best, or None if nothing stands out."""
    best = None
    for step in STEPS_PX:
        path = _path_at_step(pixels, start, end, reach, step) if np.hypot(*(end - start)) >= 2 * step else None
        if path and (best is None or path.contrast > _COARSER_MUST_GAIN * best.contrast):
            best = path
    return best


def _path_at_step(pixels: Pixels, start: Floats, end: Floats, reach: float, step: int) -> _CrackPath | None:
    length = float(np.hypot(*(end - start)))
    side = int(np.clip(max(reach, _BEND_PER_LENGTH * length) / step, *SIDE_SAMPLES)) + _MARGIN_SAMPLES
    normal = (end - start)[::-1] * (-1, 1) / length
    middles = np.linspace(start, end, int(length / step) + 1)
    across = np.arange(-3 * side, 3 * side + 1) * step
    parts = np.split(middles, range(_ROWS_AT_ONCE, len(middles), _ROWS_AT_ONCE))
    grey = np.concatenate([_grey(pixels, part[:, None] + across[:, None] * normal, step) for part in parts])
    ridge = _ridge(grey)
    strips = np.stack([ridge[:, first : first + 2 * side + 1] for first in (2 * side, 0, 4 * side)], axis=1)
    columns = _best_paths(strips, max(reach / step, _LEAST_REACH_SAMPLES))
    contrast, *beside = np.median(np.take_along_axis(strips, columns[..., None], axis=2)[..., 0], axis=0)
    by_chance = _STANDS_OUT * np.mean(beside) + _CHANCE * _robust_deviation(strips[:, 1:]) / np.sqrt(len(strips))
    surface = np.median(grey)
    if contrast <= np.clip(by_chance, _LEAST_DARKNESS[step > _THIN_STEP_PX] * surface, _PLAIN_DARKNESS * surface):
        return None
    first, last = _edges(grey, columns[:, 0] + 2 * side)
    offsets = cv2.GaussianBlur((first + last)[:, None] / 2, (1, _SMOOTHED_ROWS), 0)[:, 0] - 3 * side
    widths = (last - first) / np.hypot(1, np.gradient(offsets))
    return _CrackPath(middles + step * offsets[:, None] * normal, step * widths, step * offsets, float(contrast))


def _grey(pixels: Pixels, points: Floats, step: int) -> Floats:
    """Return the photo's grey level at each of (n, m, 2) points, as the mean over `step` pixels each way."""
    limits = np.array(pixels.shape[1::-1])
    left, top = corner = np.clip(points.min(axis=(0, 1)) - 2 * step, 0, limits - 1).astype(int)
    right, bottom = np.clip(points.max(axis=(0, 1)) + 2 * step, corner + 1, limits).astype(int)
    window = np.ascontiguousarray(shrink(pixels, (left, top, right, bottom), step))
    grey = cv2.cvtColor(window, cv2.COLOR_RGB2GRAY).astype(np.float32)
    places = ((points - corner) / step - 0.5).astype(np.float32)
    return cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _ridge(grey: Floats) -> Floats:
    """Return how much darker each sample is than the darker of its banks, so that a shadow's edge scores nothing."""
    banks = cv2.GaussianBlur(grey, (0, 0), _BANK_SIGMA)
    darker = np.minimum(np.roll(banks, _BANK_SAMPLES, axis=1), np.roll(banks, -_BANK_SAMPLES, axis=1))
    return darker - cv2.GaussianBlur(grey, (0, 0), _MIDDLE_SIGMA)


def _robust_deviation(values: Floats) -> float:
    """Return a standard deviation that a crack does not inflate."""
    return max(_SIGMA_PER_MAD * float(np.median(np.abs(values - np.median(values)))), _LEAST_NOISE)


def _best_paths(strips: Floats, reach: float) -> NDArray[np.intp]:
    """For (rows, strips, columns) gains, return (rows, strips) columns: the paths down that gather most (Viterbi).

    Each step aside has a price. A path begins and ends within `reach` of the middle, where the clicks are.
    """
    columns, every = np.arange(strips.shape[2]), np.arange(strips.shape[1])
    away = np.abs(columns - columns[-1] / 2)
    gain = strips / _robust_deviation(strips)
    gain[:, :, away > columns[-1] / 2 - _MARGIN_SAMPLES] -= _FORBIDDEN
    gain[[0, -1]] -= _FORBIDDEN * (away > reach)
    steps = np.arange(-_LARGEST_SIDESTEP, _LARGEST_SIDESTEP + 1)[:, None]
    sources = np.clip(columns + steps, 0, columns[-1])
    total, came_from = gain[0].astype(np.float64), []
    for row in gain[1:]:
        options = total[:, sources] - steps**2
        came_from.append(sources[options.argmax(axis=1), columns])
        total = options.max(axis=1) + row
    paths = [total.argmax(axis=1)]
    for choices in reversed(came_from):
        paths.append(choices[every, paths[-1]])
    return np.array(paths[::-1])


def _edges(grey: Floats, columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Return where each row, going left and right from its own column, has climbed half way to the surface."""
    rows, outwards = np.arange(len(grey))[:, None], np.arange(_MARGIN_SAMPLES + 1)
    reaches = []
    for sign in -1, 1:
        profiles = grey[rows, columns[:, None] + sign * outwards]
        half = (profiles[:, 0] + np.median(profiles[:, _BANK_SAMPLES + 1 :], axis=1)) / 2
        inside = np.maximum((profiles > half[:, None]).argmax(axis=1) - 1, 0)[:, None]
        low, high = profiles[rows, inside][:, 0], profiles[rows, inside + 1][:, 0]
        reaches.append(inside[:, 0] + np.clip((half - low) / np.maximum(high - low, 1e-3), 0, 1))
    return columns - reaches[0], columns + reaches[1]
