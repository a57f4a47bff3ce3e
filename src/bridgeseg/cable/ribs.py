"""Telling a helical rib or a butt weld from a scratch. In one frame they can look alike, but they run on, straight."""

import cv2
import numpy as np

from bridgeseg.cable.unrolling import Grid
from bridgeseg.records import Floats, Region, Rgb

# Long cracks run along the cable and round it, and long scratches along it. Those are never taken for ribs.
SLANTS_DEG = {"crack": (12, 78), "scratch": (12, 90)}
STRAY_MM = 2.0  # How far a rib's pixels lie from a straight line, as a standard deviation.
REACH_MM, SEGMENT_MM = 144, 12  # How far beyond each end the line is followed, and in what steps.
ACROSS_MM = np.arange(-4, 4.1, 0.25)
TURNS = np.radians(np.arange(-5, 5.1, 0.2))  # A short piece gives its heading only roughly.
LEAST_SEGMENTS = 4
LEAST_LIKENESS = 0.25  # The share of the finding's profile that must show again.


def is_rib(picture: Rgb, region: Region, grid: Grid) -> bool:
    """Tell whether a line on the unrolled sheath goes on looking the same, far beyond both its ends."""
    if region.label not in SLANTS_DEG:
        return False
    points = (np.argwhere(region.mask)[:, ::-1] + region.box[:2]) * grid.mm
    centre, (spreads, axes) = points.mean(0), np.linalg.eigh(np.cov(points.T))
    least, most = SLANTS_DEG[region.label]
    slant = np.degrees(np.arctan2(*np.abs(axes[::-1, 1])))
    if spreads[0] > STRAY_MM**2 or not least <= slant <= most:
        return False
    heading, half_mm = np.arctan2(*axes[::-1, 1]), max(np.sqrt(3 * spreads[1]), SEGMENT_MM / 2)

    def profiles(turn: float, along_mm: np.ndarray) -> Floats:
        along = np.exp(1j * (heading + turn))
        places = (complex(*centre) + along * (along_mm[:, None] + 1j * ACROSS_MM)) / grid.mm
        return _profiles(picture, places.real, places.imag % grid.rows)

    own = profiles(0, np.linspace(-half_mm, half_mm, 4 * SEGMENT_MM))
    if not len(own):
        return False
    usual, likeness = own.mean(0), []
    for way in -1, 1:
        beyond = (profiles(turn, way * (half_mm + np.arange(REACH_MM))) for turn in TURNS)
        errors = [np.median(np.square(each - usual).sum(1)) for each in beyond if len(each) >= LEAST_SEGMENTS]
        likeness += [1 - min(errors) / np.square(usual).sum()] if errors else []
    return bool(min(likeness, default=0) > LEAST_LIKENESS)


def _profiles(picture: Rgb, x: np.ndarray, y: np.ndarray) -> Floats:
    """Return the mean grey across each segment, less its level. Segments that were not seen are left out."""
    grey = cv2.remap(picture, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR).mean(2, np.float32)
    segments, inside = (
        each.reshape(-1, SEGMENT_MM, len(ACROSS_MM)) for each in (grey, (x >= 0) & (x <= picture.shape[1] - 1))
    )
    profiles = segments[inside.all((1, 2)) & segments.std(2).all(1)].mean(1)
    return profiles - profiles.mean(1, keepdims=True)
