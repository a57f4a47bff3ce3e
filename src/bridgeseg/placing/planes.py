"""Homographies between views of one plane."""

import math

import numpy as np
import shapely
from numpy.typing import ArrayLike

from bridgeseg.geometry import transformed
from bridgeseg.records import Floats, Photo

USUAL_FOCAL_LENGTH = 1.4  # In half diagonals: 30 mm on full frame.


def corners_of(size: ArrayLike) -> Floats:
    """Return the (4, 2) corners of a picture of (width, height)."""
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * np.asarray(size)


def zooming(across: float, down: float, shift: ArrayLike = (0, 0)) -> Floats:
    """Return the homography that zooms and then shifts."""
    x, y = np.asarray(shift, float)
    return np.array([(across, 0, x), (0, down, y), (0, 0, 1)], float)


def to_pixels(photo: Photo) -> Floats:
    """Return the homography to a photo's pixels from coordinates with its centre at 0 and its corners 1 away."""
    radius = math.hypot(photo.width, photo.height) / 2
    return zooming(radius, radius, (photo.width / 2, photo.height / 2))


def facing(homography: Floats, point: ArrayLike) -> Floats:
    """Return the same homography with a depth of 1 at `point`, and so a negative one beyond the horizon."""
    return homography / (homography[2, :2] @ np.asarray(point) + homography[2, 2])


def jacobian(homography: Floats, point: ArrayLike) -> Floats:
    """Return the 2x2 linear map that a homography is near `point`."""
    unit = facing(homography, point)
    return unit[:2, :2] - np.outer(transformed(unit, point), unit[2, :2])


def zoom_at(homography: Floats, point: ArrayLike) -> float:
    """Return how many times longer things become near `point`, as the mean of all directions."""
    return float(np.sqrt(abs(np.linalg.det(jacobian(homography, point)))))


def clipped(ring: Floats, line: Floats) -> Floats:
    """Return the part of a convex (N, 2) ring where `line @ (x, y, 1)` is not negative."""
    heights = ring @ line[:2] + line[2]
    if (heights >= 0).all():
        return ring
    kept = []
    for at in range(len(ring)):
        if heights[at - 1] * heights[at] < 0:
            kept.append(ring[at - 1] + (ring[at] - ring[at - 1]) * heights[at - 1] / (heights[at - 1] - heights[at]))
        if heights[at] >= 0:
            kept.append(ring[at])
    return np.reshape(kept, (-1, 2))


def shared_ring(homography: Floats, size: ArrayLike, other_size: ArrayLike) -> Floats:
    """Return the ring round the part of one picture that a `facing` homography puts inside the other."""
    ring = corners_of(size)
    (x, y, depth), (width, height) = homography, np.asarray(other_size)
    for line in x, y, width * depth - x, height * depth - y:
        ring = clipped(ring, line)
    return ring


def shape_of(ring: ArrayLike) -> shapely.Polygon:
    """Return a ring as a polygon, which is empty if it has too few points."""
    points = np.asarray(ring)
    return shapely.Polygon(points if len(points) >= 3 else None)
