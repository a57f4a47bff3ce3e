"""Sizes of outlines and lines, in whatever unit their points have."""

from itertools import chain

import cv2
import numpy as np
from numpy.typing import NDArray

from bridgeseg.records import Floats, Line

SIMPLIFIED_WITHIN_PX = 0.25


def array_of(line: Line) -> Floats:
    """Return (N, 2) points, several times sooner than `np.array` does."""
    return np.fromiter(chain.from_iterable(line), np.float64, 2 * len(line)).reshape(-1, 2)


def distances_along(points: Floats) -> Floats:
    """Return how far along a line each of its (N, 2) points is."""
    x, y = (points[1:] - points[:-1]).T
    return np.concatenate([[0], np.cumsum(np.sqrt(x * x + y * y))])


def interpolated(points: Floats, along: Floats, places: Floats) -> Floats:
    """Return the (..., 2) points at distances `places` along a line."""
    return np.stack([np.interp(places, along, axis) for axis in points.T], -1)


def normals_of(vectors: Floats) -> Floats:
    """Return (..., 2) vectors of length one, a quarter turn from these. One without length counts as level."""
    angles = np.arctan2(vectors[..., 1], vectors[..., 0])
    return np.stack([-np.sin(angles), np.cos(angles)], -1)


def diameter(points: Floats) -> float:
    """Return the largest distance between any two of (N, 2) points."""
    hull = cv2.convexHull((points - points[0]).astype(np.float32))[:, 0]
    return float(np.hypot(hull[:, :1] - hull[:, 0], hull[:, 1:] - hull[:, 1]).max())


def ring_area(points: Floats) -> float:
    return float(cv2.contourArea((points - points[0]).astype(np.float32)))


def direction_deg(points: Floats) -> float:
    """Return the main axis of (N, 2) points, 0 to 180 degrees anticlockwise as the photo is seen."""
    right, up = ((points - points.mean(0)) * (1, -1)).T
    twice_the_angle = np.arctan2(2 * (right * up).sum(), (right**2 - up**2).sum())  # From the second moments.
    return round(float(np.degrees(twice_the_angle)) / 2, 1) % 180


def simplified(points: Floats) -> Line:
    """Return a line with few points that stays close to this one."""
    kept = cv2.approxPolyDP((points - points[0]).astype(np.float32), SIMPLIFIED_WITHIN_PX, False)[:, 0] + points[0]
    return tuple(map(tuple, (kept if len(kept) > 1 else points[[0, -1]]).round(2).tolist()))


def runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """Return the start and the stop of each run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    return list((padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).tolist())


def ramp(values: Floats, ends: tuple[float, float]) -> Floats:
    """Return 0 below the first end, rising evenly to 1 at the second."""
    low, high = ends
    return np.minimum(np.maximum((values - low) / (high - low), 0), 1)
