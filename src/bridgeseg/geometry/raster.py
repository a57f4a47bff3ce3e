"""The one rasteriser. Each function returns a region cut to `shape` (H, W); its mask is (0, 0) if nothing is left."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bridgeseg.errors import InputError
from bridgeseg.geometry.regions import merge
from bridgeseg.records import Point, Region

MAX_COORDINATE = 1e9


def fill(polygons: Iterable[Iterable[ArrayLike]], shape: tuple[int, ...], label: str = "") -> Region:
    """Fill polygons, each its outer ring and then its holes as (x, y) points. Overlapping polygons unite."""
    parts = [_fill_rings([_points(ring) for ring in polygon], shape, label) for polygon in polygons]
    return parts[0] if len(parts) == 1 else merge(parts, label)


def stroke(line: ArrayLike, width: float, shape: tuple[int, ...], label: str = "") -> Region:
    """Draw a line through (x, y) points, `width` px wide, with round ends and joints. One point gives a dot."""
    points = _points(line)
    parts = [circle(point, width / 2, shape, label) for point in points]
    for start, end in pairwise(points):
        if length := np.hypot(*(end - start)):
            side = (end - start)[::-1] * (1, -1) * width / 2 / length
            parts.append(_fill_rings([np.array([start + side, end + side, end - side, start - side])], shape, label))
    return merge(parts, label)


def circle(centre: Point, radius: float, shape: tuple[int, ...], label: str = "") -> Region:
    """Fill a disc."""
    (x, y), _ = _points([centre, (radius, radius)])
    rows = np.arange(*_first_pixel([y - radius, y + radius], shape[0]).tolist())
    reach = np.sqrt(np.maximum(radius**2 - (rows + 0.5 - y) ** 2, 0))
    return _from_runs(rows, _first_pixel(x - reach, shape[1]), _first_pixel(x + reach, shape[1]), label)


def _points(line: ArrayLike) -> NDArray[np.float64]:
    points = np.asarray(line, np.float64).reshape(-1, 2)
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise InputError("A shape has a coordinate that is not a number, or lies far outside any photo.")
    return points


def _first_pixel(edge: ArrayLike, size: int) -> NDArray[np.int64]:
    """Return the index, from 0 to `size`, of the first pixel whose centre is not before `edge`."""
    return np.clip(np.ceil(np.subtract(edge, 0.5)), 0, size).astype(np.int64)


def _fill_rings(rings: list[NDArray[np.float64]], shape: tuple[int, ...], label: str) -> Region:
    """Fill by the even-odd rule: along each row, from one crossing of an edge to the next."""
    x0, y0 = np.concatenate([np.empty((0, 2)), *rings]).T
    x1, y1 = np.concatenate([np.empty((0, 2)), *(np.roll(ring, -1, 0) for ring in rings)]).T
    first = _first_pixel(np.minimum(y0, y1), shape[0])
    counts = _first_pixel(np.maximum(y0, y1), shape[0]) - first
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    columns = _first_pixel(x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge], shape[1])
    order = np.lexsort((columns, rows))
    return _from_runs(rows[order[::2]], columns[order[::2]], columns[order[1::2]], label)


def _from_runs(rows: NDArray[np.int64], starts: NDArray[np.int64], stops: NDArray[np.int64], label: str) -> Region:
    """Build a region from runs that are in reading order and do not overlap."""
    rows, starts, stops = (values[stops > starts] for values in (rows, starts, stops))
    if not len(rows):
        return merge([], label)
    left, top = int(starts.min()), int(rows[0])
    width, height = int(stops.max()) - left, int(rows[-1]) + 1 - top
    changes = (np.column_stack([starts, stops]) - left + (rows[:, None] - top) * width).ravel()
    lengths = np.diff(changes, prepend=0, append=width * height)
    return Region(label, left, top, np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width))
