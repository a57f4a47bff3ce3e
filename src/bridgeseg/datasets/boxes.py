"""Boxes as weak labels: the class is absent outside them, and somewhere inside."""

import cv2
import numpy as np

from bridgeseg.geometry import regions_of
from bridgeseg.records import Mask, Rgb

BOXED = 254  # In a source's plane: inside a box. It never leaves `load_labels`.
REFUSAL = "holds boxes, not outlines. Draw outlines, or use the boxes as weak labels with --boxes ignore or estimate."
LEVELS = 8  # Of each colour channel.
ODDS = 4.0


def estimate_inside(rgb: Rgb, boxed: Mask) -> Mask:
    """Return the pixels inside boxes whose colour is far more common there than just around the boxes."""
    likely = np.zeros(boxed.shape, bool)
    for region in regions_of("", boxed):
        left, top, right, bottom = region.box
        reach = max(8, min(region.mask.shape) // 2)
        window = np.s_[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
        inside = boxed[window]
        if inside.all():
            continue
        colours = (cv2.blur(rgb[window], (3, 3)) // (256 // LEVELS)) @ np.array([LEVELS**2, LEVELS, 1], np.int32)
        within, around = (np.bincount(colours[side], minlength=LEVELS**3) / side.sum() for side in (inside, ~inside))
        likely[window] |= inside & (within > ODDS * around)[colours]
    return (cv2.medianBlur(likely.view(np.uint8), 3) > 0) & boxed
