"""Sizes of outlines and lines, in whatever unit their points have."""

from itertools import chain

import cv2
import numpy as np

from bridgeseg.measuring.thinning import Floats
from bridgeseg.records import Line


def array_of(line: Line) -> Floats:
    """Return (N, 2) points, several times sooner than `np.array` does."""
    return np.fromiter(chain.from_iterable(line), np.float64, 2 * len(line)).reshape(-1, 2)


def diameter(points: Floats) -> float:
    """Return the largest distance between any two of (N, 2) points."""
    hull = cv2.convexHull((points - points[0]).astype(np.float32))[:, 0]
    return float(np.hypot(hull[:, :1] - hull[:, 0], hull[:, 1:] - hull[:, 1]).max())


def ring_area(points: Floats) -> float:
    return float(cv2.contourArea((points - points[0]).astype(np.float32)))


def direction_deg(points: Floats) -> float:
    """Return the main axis of (N, 2) points, 0 to 180 degrees anticlockwise as the photo is seen."""
    centred = (points - points.mean(0)) @ (1, -1j)
    return round(float(np.angle((centred**2).sum(), deg=True)) / 2, 1) % 180


def simplified(points: Floats) -> Line:
    """Return a line with few points that stays within a quarter of a pixel of this one."""
    kept = cv2.approxPolyDP((points - points[0]).astype(np.float32), 0.25, False)[:, 0] + points[0]
    return tuple(map(tuple, (kept if len(kept) > 1 else points[[0, -1]]).round(2).tolist()))
