"""Telling the sheath from what rides with the camera, by comparing strips from many places.

Marks on the sheath move and so vanish from the strips' temporal median. An edge that stays in it belongs to the robot,
its shadow or its glare, unless it runs along the cable as a weld does. Sizes are in a strip's cells.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Mask

LEAST_SAMPLES = 6
LEAST_CLEAR_SHARE = 0.1  # With less, the mask is taken to be wrong and the whole strip is used.

# An edge's gradient, in grey levels per cell, must pass the sum of these three.
EDGE_FLOOR = 1
EDGE_PER_BRIGHTNESS = 0.008
EDGE_PER_MEDIAN_GRADIENT = 3
CROSSING_EDGE_CELLS, RUNNING_EDGE_CELLS = 5, 3  # How wide edges across and along the cable are masked.
LEAST_PART_LENGTH = 0.45  # A part of the view that is shorter than this share of the longest is a bracket or a wheel.
WELD_GAP_CELLS = 25  # A gap this wide between clear parts is closed.
WELD_REACH_CELLS = 15  # A weld at the side of the view is clear within a window of this width about a clear cell.

GRAIN_CELLS = 9  # Detail that is finer than this is grain.
ROD_WINDOW = (3, 15)  # Columns and rows over which its strength is averaged.
BLACK_OFFSET = 20  # Grain is measured against the brightness plus this, since noise does not fade in the dark.
LEAST_GRAIN = 0.004  # On a smoother sheath, a rod cannot be told by its lack of grain.
ROD_GRAIN_SHARE = 0.2  # Of the sheath's usual grain.
ROD_MARGIN_CELLS = 5

LIGHT_BLUR_CELLS = 6
LIGHT_OFFSET = 8  # Keeps the gain finite where the sheath is black.


def temporal_median(samples: NDArray[np.uint8]) -> Floats:
    """Return the median of a stack of strips: what is left when the sheath's own marks are taken away."""
    # Sorting along the last axis of 16-bit numbers is several times quicker than `np.median`.
    by_cell = np.moveaxis(samples, 0, -1).astype(np.int16, order="C")
    return np.sort(by_cell)[..., len(samples) // 2].astype(np.float32)


def clear_view(samples: NDArray[np.uint8], inside: Mask) -> Mask:
    """Return the cells of a strip that show the sheath. `samples` is (N, rows, columns, 3), each from another place."""
    if len(samples) < LEAST_SAMPLES:
        return inside
    median = temporal_median(samples)
    crossing, running = _fixed_edges(median, inside)
    clear = _longest_parts(inside & ~crossing & ~running)
    clear = _with_welds(clear, running)
    rods = _without_grain(samples[..., 1], median[..., 1], clear)
    clear &= inside & ~crossing & ~rods
    return clear if clear.sum() > LEAST_CLEAR_SHARE * inside.sum() else inside


def lighting(samples: NDArray[np.uint8], clear: Mask) -> Floats:
    """Return how bright the sheath usually is across a strip."""
    brightness = temporal_median(samples).mean(axis=2)
    total = cv2.GaussianBlur(brightness * clear, (0, 0), LIGHT_BLUR_CELLS)
    weight = cv2.GaussianBlur(clear.astype(np.float32), (0, 0), LIGHT_BLUR_CELLS)
    return total / (weight + 1e-6) + LIGHT_OFFSET


def _fixed_edges(median: Floats, inside: Mask) -> tuple[Mask, Mask]:
    """Return the edges that cross the cable, and those that run along it."""
    smooth = cv2.GaussianBlur(median, (3, 3), 0)
    gradient_along = np.abs(cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=1 / 8)).max(axis=2)
    gradient_round = np.abs(cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=1 / 8)).max(axis=2)
    least = EDGE_FLOOR + EDGE_PER_BRIGHTNESS * median.max(axis=2)
    least = least + EDGE_PER_MEDIAN_GRADIENT * np.median(gradient_along[inside])
    crossing = _dilated(gradient_along > least, CROSSING_EDGE_CELLS, CROSSING_EDGE_CELLS)
    running = _dilated(gradient_round > least, RUNNING_EDGE_CELLS, RUNNING_EDGE_CELLS)
    return crossing, running


def _longest_parts(free: Mask) -> Mask:
    """Keep the areas that run along most of the view; a bracket or a wheel only reaches into it."""
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(free.view(np.uint8), connectivity=4)
    lengths = boxes[:, cv2.CC_STAT_HEIGHT]
    lengths[0] = 0  # The first component is all that is not free.
    is_long = lengths >= max(LEAST_PART_LENGTH * lengths.max(), 1)
    return is_long[parts]


def _with_welds(clear: Mask, running: Mask) -> Mask:
    """Give back the narrow bands between clear parts, and edges beside them that run along half of the view."""
    closed = cv2.morphologyEx(clear.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, WELD_GAP_CELLS))).view(bool)
    half_view = np.ones((len(clear) // 2, 1))
    welds = cv2.morphologyEx(running.view(np.uint8), cv2.MORPH_OPEN, half_view, borderValue=0).view(bool)
    return closed | (_dilated(closed, 1, WELD_REACH_CELLS) & welds)


def _without_grain(samples: NDArray[np.uint8], median: Floats, clear: Mask) -> Mask:
    """Return where nothing changes although the sheath has a grain: a rod along the cable."""
    fine_changes = [np.abs(change - cv2.blur(change, (GRAIN_CELLS, GRAIN_CELLS))) for change in samples - median]
    grain = cv2.blur(np.median(fine_changes, axis=0) / (median + BLACK_OFFSET), ROD_WINDOW)
    usual_grain = np.median(grain[clear]) if clear.any() else 0
    if usual_grain <= LEAST_GRAIN:
        return np.zeros_like(clear)
    glare = median > np.median(median)  # It hides the grain too, but most defects show through it.
    return _dilated((grain < ROD_GRAIN_SHARE * usual_grain) & ~glare, ROD_MARGIN_CELLS, ROD_MARGIN_CELLS)


def _dilated(mask: Mask, rows: int, columns: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((rows, columns))).view(bool)
