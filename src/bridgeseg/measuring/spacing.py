"""How far a crack lies from the next one that runs beside it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from bridgeseg.measuring.centrelines import Branch, Stations
from bridgeseg.measuring.thinning import Floats, Ints

CELLS = 768  # Along the longer side of the map on which rays are followed.
MAX_ANGLE_DEG = 30
RAYS_PER_BRANCH = 9
RAYS_AT_ONCE = 2048
STEPS_AT_ONCE = 64


def spacings(branches: Sequence[Branch], stations: Stations) -> list[float | None]:
    """Return each branch's median distance in px to the nearest parallel branch, if most of it has one."""
    if len(branches) < 2:
        return [None] * len(branches)
    corner = stations.points.min(0)
    cell = max(float((stations.points - corner).max()) / CELLS, 1.0)
    places = (stations.points - corner) / cell + 1.5
    chart, normals = _chart(branches, stations, places)
    rays = [np.arange(b.stations.start, b.stations.stop) for b in branches]
    rays = [rows[len(rows) // (2 * RAYS_PER_BRANCH) :: max(len(rows) // RAYS_PER_BRANCH, 1)] for rows in rays]
    sources = np.concatenate(rays)
    gaps = np.full(len(sources), np.inf)
    for start in range(0, len(sources), RAYS_AT_ONCE):
        part = slice(start, start + RAYS_AT_ONCE)
        hits = _first_hits(chart, places, normals, stations.branch, sources[part])
        across = ((stations.points[hits] - stations.points[sources[part]]) * normals[sources[part]]).sum(1)
        gaps[part] = np.where(hits >= 0, np.abs(across), np.inf)
    result: list[float | None] = []
    for found in np.split(gaps, np.cumsum([len(rows) for rows in rays[:-1]])):
        seen = np.sort(found[found < np.inf])
        result.append(float(seen[len(seen) // 2]) if 2 * len(seen) > len(found) else None)
    return result


def _chart(branches: Sequence[Branch], stations: Stations, places: Floats) -> tuple[Ints, Floats]:
    """Return a map that holds a station's number along each branch and -1 elsewhere, and the general normals."""
    cells = places.astype(np.int32)
    chart = np.full(cells.max(0)[::-1] + 2, -1, np.int32)
    normals = np.empty_like(stations.normals)
    for branch in branches:
        first, stop = branch.stations.start, branch.stations.stop
        # A crack zigzags, so its direction is taken over some tens of stations.
        reach = min(15, (stop - first - 1) // 2)
        for axis in (0, 1):
            normals[first:stop, axis] = np.convolve(stations.normals[first:stop, axis], np.ones(2 * reach + 1), "same")
        points = cells[first:stop].tolist()
        for index, (point, following) in enumerate(zip(points, points[1:] + points[-1:], strict=True)):
            cv2.line(chart, point, following, first + index, 1, cv2.LINE_4)
    return chart, normals / np.maximum(np.hypot(*normals.T), 1e-9)[:, None]


def _first_hits(chart: Ints, places: Floats, normals: Floats, branch: Ints, sources: Ints) -> Ints:
    """Look both ways from each source station; return the first station met on another, parallel branch, or -1."""
    hits, waiting = np.full(len(sources), -1), np.arange(len(sources))
    for first in range(2, int(math.hypot(*chart.shape)), STEPS_AT_ONCE):
        rows = sources[waiting]
        steps = (np.arange(first, first + STEPS_AT_ONCE)[:, None] * (1, -1)).ravel().astype(np.float32)
        x, y = (
            (places[rows, i, None] - 0.5).astype(np.float32) + steps * normals[rows, i, None].astype(np.float32)
            for i in (0, 1)
        )
        met = cv2.remap(chart, x, y, cv2.INTER_NEAREST, borderValue=-1)
        ray, step = np.nonzero(met >= 0)
        source, other = rows[ray], met[ray, step]
        parallel = np.abs((normals[source] * normals[other]).sum(1)) > math.cos(math.radians(MAX_ANGLE_DEG))
        good = parallel & (branch[source] != branch[other])
        hits[waiting[ray[good]][::-1]] = other[good][::-1]  # Written last, the nearest stays.
        waiting = waiting[hits[waiting] < 0]
        if not len(waiting):
            break
    return hits
