"""Which lines of a reduced pass are too wide for the pass before, and are no stains along a thin crack."""

import cv2
import numpy as np

from bridgeseg.geometry import paint, regions_of
from bridgeseg.records import Region, Rgb
from bridgeseg.segment.judging import length_px
from bridgeseg.segment.scaling import ProbabilityMap

EVEN = 127  # A probability of one half.
WIDE_LINE_PX = 5  # Thinner lines are left to the pass before, which outlines them better.
WIDTH_WINDOW_PX = 41  # A line's width is taken over this stretch, so that a chip does not make it wide.
SLENDERNESS = 8  # A wide stretch that is not this many times as long is a stain or a hole on a thin crack.
# A longer one may still be a stain. It is the crack itself if any of these three holds:
CLOSE_UP_SHARE = 0.5  # this much of all the lines in the photo is wide;
SURE_SLENDERNESS = 30  # it is this many times as long as wide;
OPEN_DARKNESS = 0.55  # or its floor is this much darker than its banks.
FLOOR_QUANTILE = 0.7
BANK_WIDTHS = 2.5  # The banks are sought within this many widths.


def floor_darkness(line: Region, view: Rgb, width_px: float) -> float:
    """Return how much darker than both of its banks a line's floor is, from 0 to 1."""
    reach_px = int(BANK_WIDTHS * width_px) | 1
    left, top = max(line.x - reach_px, 0), max(line.y - reach_px, 0)
    grey = cv2.cvtColor(view[top : line.box[3] + reach_px, left : line.box[2] + reach_px], cv2.COLOR_RGB2GRAY)
    banks = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((reach_px, reach_px), np.uint8))
    y, x = np.nonzero(line.mask)
    on_line = y + line.y - top, x + line.x - left
    return float(np.quantile(1 - grey[on_line] / np.maximum(banks[on_line], 1), FLOOR_QUANTILE))


def is_gap(line: Region, view: Rgb, close_up: bool) -> bool:
    length = length_px(line.mask)
    width = int(np.count_nonzero(line.mask)) / max(length, 1)
    if length < SLENDERNESS * width:
        return False
    return close_up or length >= SURE_SLENDERNESS * width or floor_darkness(line, view, width) >= OPEN_DARKNESS


def wide_lines(probability: ProbabilityMap, view: Rgb) -> ProbabilityMap | None:
    """Keep only the long stretches whose mean width, twice their area over their perimeter, is wide."""
    inside = (probability > EVEN).view(np.uint8)
    rim = inside - cv2.erode(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    area, perimeter = (
        cv2.boxFilter(mask, cv2.CV_16S, (WIDTH_WINDOW_PX,) * 2, normalize=False) for mask in (inside, rim)
    )
    wide = (inside > 0) & (2 * area >= WIDE_LINE_PX * perimeter)
    close_up = bool(np.count_nonzero(rim[wide]) >= CLOSE_UP_SHARE * np.count_nonzero(rim))
    if not (lines := [line for line in regions_of("", wide) if is_gap(line, view, close_up)]):
        return None
    # With their soft edges, so that the outline stays smooth when it is enlarged.
    return probability * cv2.dilate(paint(lines, probability.shape).view(np.uint8), np.ones((3, 3), np.uint8))
