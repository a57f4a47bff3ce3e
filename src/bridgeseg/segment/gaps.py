"""Close the gaps in a line that a pass at half the size sees whole.

From close by, a smooth and even stretch of a crack looks like a cable or a pen stroke, and it is often the widest.
Twice the context shows that it goes on from a crack at both ends.
"""

import cv2
import numpy as np

from bridgeseg.geometry import paint_onto, regions_of
from bridgeseg.records import Mask, Region
from bridgeseg.segment.judging import box_of
from bridgeseg.segment.scaling import ProbabilityMap, resized
from bridgeseg.segment.wide_lines import EVEN

NEAR = np.ones((7, 7), np.uint8)  # Round a pixel at half size: what the line that was found accounts for.
LEAST_GAP_PX = 8  # At half size. Linking closes shorter ones.
MOST_CONTACT = 0.25  # The share of a gap that touches what was found. With more it is a stain along its side.


def bridges(piece: Region, contact: Mask) -> bool:
    """Tell whether a piece touches what was found in two places or more, and only with its ends."""
    places = cv2.connectedComponents(contact.view(np.uint8))[0] - 1
    return places >= 2 and bool(np.count_nonzero(contact) <= MOST_CONTACT * np.count_nonzero(piece.mask))


def close_gaps(plane: ProbabilityMap, half: ProbabilityMap) -> None:
    """Change `plane` in place. `half` is the same channel at half its size."""
    near = cv2.dilate(resized(plane, half.shape[::-1]), NEAR) > EVEN // 2
    touching = cv2.dilate(near.view(np.uint8), None)
    for piece in regions_of("", (half > EVEN) & ~near):
        if max(piece.mask.shape) >= LEAST_GAP_PX and bridges(piece, piece.mask & (box_of(piece, touching) > 0)):
            # With a margin, so that it reaches the line at both ends.
            left, top = np.maximum(np.subtract(piece.box[:2], len(NEAR)), 0)
            part = half[top : piece.box[3] + len(NEAR), left : piece.box[2] + len(NEAR)]
            kept = np.zeros_like(part)
            paint_onto(kept, piece, 1, left, top)
            enlarged = cv2.resize(part * cv2.dilate(kept, NEAR, iterations=2), None, fx=2, fy=2)
            window = plane[2 * top :, 2 * left :][: len(enlarged), : enlarged.shape[1]]
            np.maximum(window, enlarged[: len(window), : window.shape[1]], out=window)
