"""Moving a patch's outline onto the edge that the picture shows. A rim of half a mm is a tenth of a small patch."""

from dataclasses import replace

import cv2
import numpy as np

from bridgeseg.geometry import merge, paint_onto, regions_of
from bridgeseg.records import Region, Rgb

BAND_PX = 10  # How far an outline may move.
LEAST_CONTRAST = 4  # Between the patch's colour and the sheath's, in standard deviations of the sheath's.


def snapped(picture: Rgb, region: Region) -> Region:
    """Return the region with its rim at half the contrast to the sheath, or unchanged where that is too faint."""
    left, top, right, bottom = region.box
    left, top = max(left - 2 * BAND_PX, 0), max(top - 2 * BAND_PX, 0)
    colours = cv2.blur(picture[top : bottom + 2 * BAND_PX, left : right + 2 * BAND_PX], (3, 3)).astype(np.float32)
    mask = np.zeros(colours.shape[:2], np.uint8)
    paint_onto(mask, region, 1, left, top)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
    within, around = (depth > BAND_PX / 2) & (depth <= 2 * BAND_PX), (depth < -BAND_PX) & (depth >= -2 * BAND_PX)
    if not (within.any() and around.any()):
        return region
    sheath = np.median(colours[around], axis=0)
    contrast = np.median(colours[within], axis=0) - sheath
    share = (colours - sheath) @ contrast / (contrast @ contrast + 1)
    if LEAST_CONTRAST * (np.median(np.abs(share[around])) * 1.48 + 3 / (np.linalg.norm(contrast) + 1)) > 1:
        return region
    core = depth > BAND_PX
    parts = regions_of(region.label, core | ((share > 0.5) & (depth >= -BAND_PX)), left, top)
    parts = [part for part in parts if np.count_nonzero(part.mask) > BAND_PX**2 / 2]
    return (
        replace(merge(parts, region.label), confidence=region.confidence, doubtful=region.doubtful) if parts else region
    )
